#include "tree/plan.hpp"

namespace iolaus {

std::uint32_t JobPlan::app_of(RankId rank) const {
    std::uint32_t app = 0;
    for (; app + 1 < apps.size() && rank >= apps[app].ranks; ++app) rank -= apps[app].ranks;
    return app;
}

}  // namespace iolaus
