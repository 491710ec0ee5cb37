#include "launcher/services.hpp"

namespace iolaus {

std::unique_ptr<LauncherService> make_rank_listings(LauncherCore& /*core*/) {
    return std::make_unique<LauncherService>();
}

}  // namespace iolaus
