#include "tree/plan.hpp"

#include "base/text.hpp"

namespace iolaus {

std::string name_hosts(const RangeSet& ids, const std::vector<Host>& hosts) {
    std::vector<std::string> names;
    for (const HostId id : ids.members()) names.push_back(hosts.at(id).name);
    return fold_host_names(names);
}

std::uint32_t JobPlan::app_of(RankId rank) const {
    std::uint32_t app = 0;
    for (; app + 1 < apps.size() && rank >= apps[app].ranks; ++app) rank -= apps[app].ranks;
    return app;
}

}  // namespace iolaus
