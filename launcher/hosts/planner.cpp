#include "launcher/hosts/planner.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "launcher/hosts/host_directory.hpp"
#include "launcher/hosts/host_file.hpp"
#include "launcher/hosts/starter_choice.hpp"
#include "launcher/hosts/surroundings.hpp"

namespace iolaus {

using namespace planning;

class Planner::State {
public:
    Options options;
    Environment environment;
    HostDirectory directory;
};

Planner::Planner(const Options& options, const Environment& environment) {
    Options chosen = options;
    chosen.settings.starter = choose_starter(options.settings.starter, options.hosts, StarterKind::ssh);
    const Forked forked =
        chosen.settings.starter.kind == StarterKind::fork ? Forked::every_host : Forked::launch_host;
    const LaunchHost launch_host(this_host_name(), {options.settings.starter.launch_host_address});
    state_ = std::make_unique<State>(State{chosen, environment, HostDirectory(launch_host, forked)});
}

Planner::~Planner() = default;

const LaunchSettings& Planner::settings() const {
    return state_->options.settings;
}
const std::vector<Host>& Planner::hosts() const {
    return state_->directory.used_hosts();
}

JobPlan Planner::plan_first_job() {
    const HostRequest& request = state_->options.hosts;
    HostList list{.entries = {{.name = this_host_name()}}};
    if (!request.list.empty()) {
        list = parse_host_list(request.list, "-hosts");
    } else if (!request.file.empty()) {
        list = read_host_file(request.file);
    }
    for (HostEntry& entry : list.entries) entry.slots = request.ranks_per_host.value_or(entry.slots);
    const Slots slots = state_->directory.enter(list);

    JobPlan plan{.name = "iolaus_" + random_token(8),
                 .inherited = without_enclosing_job(state_->environment),
                 .placement = state_->options.placement};
    std::uint32_t ranks = 0;
    for (const BlockOptions& block : state_->options.blocks) {
        AppPlan& app = plan.apps.emplace_back(block.app);
        app.directory = path_from(current_directory(state_->environment), app.directory);
        if (app.ranks == 0) app.ranks = static_cast<std::uint32_t>(slots.total());
        ranks += app.ranks;
    }
    plan.layout = state_->directory.occupy(slots.listed, ranks);
    return plan;
}

JobPlan Planner::plan_spawned_job(const SpawnRequest& /*request*/) {
    fail("spawning is not supported yet");
}
void Planner::release(const JobPlan& plan) {
    state_->directory.release(plan.layout);
}
std::vector<std::string> Planner::take_warnings() {
    return {};
}

}  // namespace iolaus
