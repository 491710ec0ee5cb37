#include "launcher/hosts/planner.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "launcher/hosts/host_supply.hpp"
#include "launcher/hosts/limits.hpp"
#include "launcher/hosts/rank_map.hpp"
#include "launcher/hosts/rank_order.hpp"
#include "launcher/hosts/soft_count.hpp"
#include "launcher/hosts/spawn_info.hpp"
#include "launcher/hosts/starter_choice.hpp"
#include "launcher/hosts/surroundings.hpp"
#include "launcher/hosts/typed_text.hpp"

namespace iolaus {
namespace planning {
namespace {

HostDirectory make_host_directory(const Options& options, const Environment& environment, StarterKind starter) {
    Forked forked =
        options.hosts.fork_locally || options.singleton_port ? Forked::launch_host : Forked::no_host;
    if (starter == StarterKind::fork) forked = Forked::every_host;
    // Slurm's name for a node need not be its host name.
    const std::string slurm_name =
        starter == StarterKind::slurm ? environment.get("SLURMD_NODENAME").value_or("") : "";
    return {LaunchHost(this_host_name(), {options.settings.starter.launch_host_address, slurm_name}), forked};
}

LaunchSettings with_chosen_starter(const Options& options, const Scheduler* scheduler) {
    LaunchSettings settings = options.settings;
    settings.starter = choose_starter(settings.starter, options.hosts,
                                      scheduler != nullptr ? scheduler->starter : StarterKind::ssh);
    return settings;
}

}  // namespace
}  // namespace planning

using planning::RankOrder;
using planning::Slots;
using planning::Stretch;

class Planner::State {
public:
    State(Options options, const Environment& environment)
        : options_(std::move(options)),
          inherited_(planning::without_enclosing_job(environment)),
          scheduler_(planning::find_scheduler(options_.hosts.resource_manager, environment)),
          settings_(planning::with_chosen_starter(options_, scheduler_)),
          directory_(planning::make_host_directory(options_, environment, settings_.starter.kind)),
          supply_(planning::find_host_supply(options_, environment, scheduler_, directory_)) {
        settings_.starter.slurm_components = std::move(supply_.slurm_components);
    }

    const LaunchSettings& settings() const { return settings_; }
    const std::vector<Host>& hosts() const { return directory_.used_hosts(); }
    std::vector<std::string> take_warnings() { return std::exchange(supply_.warnings, {}); }

    JobPlan plan_first_job() {
        JobPlan plan{.placement = options_.placement, .singleton_port = options_.singleton_port};
        for (const BlockOptions& block : options_.blocks) {
            AppPlan& app = plan.apps.emplace_back(block.app);
            if (!options_.hosts.hybrid_hosts && !app.directory.starts_with('/')) {
                app.directory = planning::path_from(planning::current_directory(inherited_), app.directory);
            }
        }
        plan.layout = lay_out_first_job(plan);
        complete(plan);
        warn_about_capital_n(plan);
        warn_about_local_user();
        return plan;
    }

    JobPlan plan_spawned_job(const SpawnRequest& request) {
        if (request.commands.empty()) fail("a spawn needs a program");
        JobPlan plan{
            .placement = options_.placement, .parent = request.parent, .initial_keys = request.initial_keys};
        const AppPlan parent = app_of(request.parent);
        std::vector<planning::SpawnedBlock> blocks;
        std::vector<std::optional<Slots>> own_slots;
        for (const SpawnRequest::Command& command : request.commands) {
            const auto& hosts =
                blocks.emplace_back(planning::read_spawn_command(command, parent, options_)).hosts;
            own_slots.push_back(hosts ? std::optional(enter_spawn_hosts(*hosts)) : std::nullopt);
        }
        RankOrder order(directory_.loads(), options_.hosts.numbering);
        for (std::size_t i = 0; i < blocks.size(); ++i) {
            AppPlan& app = plan.apps.emplace_back(std::move(blocks[i].app));
            app.ranks =
                count_ranks(app.ranks, blocks[i].soft, own_slots[i] ? *own_slots[i] : supply_.common, order);
        }
        plan.layout = directory_.occupy(order.finish(), order.size());
        complete(plan);
        return plan;
    }

    void release(const JobPlan& plan) {
        if (apps_of_jobs_.erase(plan.id) != 0) directory_.release(plan.layout);
    }

private:
    RankLayout lay_out_first_job(JobPlan& plan) {
        const HostRequest& request = options_.hosts;
        if (plan.singleton_port) {
            plan.apps.front().ranks = 1;
            return directory_.occupy({{0, 1}}, 1);
        }
        if (!request.rank_map.empty() || !request.rank_file.empty()) {
            const auto has_hosts = [](const BlockOptions& block) { return !block.hosts.empty(); };
            if (!request.rank_map.empty() + !request.rank_file.empty() +
                    std::any_of(options_.blocks.begin(), options_.blocks.end(), has_hosts) >
                1) {
                fail("-rankmap, a rank file and -host in a block each place the ranks; keep one");
            }
            return request.rank_file.empty() ? follow_rank_map(plan) : follow_rank_file(plan);
        }
        RankOrder order(directory_.loads(), request.numbering);
        for (std::size_t i = 0; i < plan.apps.size(); ++i) {
            plan.apps[i].ranks =
                count_ranks(plan.apps[i].ranks, options_.blocks[i].soft, supply_.for_block(i), order);
        }
        return directory_.occupy(order.finish(), order.size());
    }

    /// Settles how many ranks a block has, and adds them to the order.
    std::uint32_t count_ranks(std::uint32_t asked, const std::string& soft, const Slots& slots,
                              RankOrder& order) const {
        const bool is_common = &slots == &supply_.common;
        std::uint64_t ranks = asked;
        if (!soft.empty()) {
            const std::uint64_t room = is_common && supply_.is_default ? idle_cpus(order) : order.unused(slots);
            ranks = planning::choose_soft_count(soft, asked == 0 ? planning::max_job_ranks : asked, room);
        } else if (asked == 0) {
            ranks = is_common && supply_.default_ranks ? *supply_.default_ranks : slots.total();
        }
        order.add(slots, ranks);
        return static_cast<std::uint32_t>(ranks);
    }

    /// The room on the default host, whose one slot says nothing about it.
    std::uint64_t idle_cpus(const RankOrder& order) const {
        const std::uint64_t cpus = planning::usable_cpu_count();
        return cpus - std::min(cpus, std::uint64_t{directory_.loads().front()} + order.size());
    }

    /// The job's size, where something else than `slots` says which rank goes where.
    std::uint32_t count_all_ranks(JobPlan& plan, const Slots& slots) const {
        RankOrder order(directory_.loads(), RankNumbering::as_mapped);
        for (std::size_t i = 0; i < plan.apps.size(); ++i) {
            plan.apps[i].ranks = count_ranks(plan.apps[i].ranks, options_.blocks[i].soft, slots, order);
        }
        return order.size();
    }

    RankLayout follow_rank_map(JobPlan& plan) {
        Slots map{.listed = planning::parse_rank_map(options_.hosts.rank_map, supply_.common.listed.size())};
        const std::uint32_t ranks = count_all_ranks(plan, supply_.common);
        if (map.total() < ranks && map.listed.front().host != 0) {
            fail("-rankmap places {} of {}; lengthen it, or start it with host 0 to repeat it", map.total(),
                 counted(ranks, "rank"));
        }
        for (Stretch& stretch : map.listed) stretch.host = supply_.common.listed[stretch.host].host;
        return directory_.occupy(map.listed, ranks);
    }

    RankLayout follow_rank_file(JobPlan& plan) {
        const std::string& path = options_.hosts.rank_file;
        planning::RankFile file = planning::parse_rank_file(planning::read_typed_file(path, "rank file"), path,
                                                            directory_.distinct_names(supply_.common));
        const Slots places = directory_.enter(file.hosts);
        const std::uint32_t ranks = count_all_ranks(plan, places);
        if (places.total() < ranks) fail("{} has no line for rank {}; add one", path, places.total());
        file.cores.erase(file.cores.lower_bound(ranks), file.cores.end());
        plan.placement.rank_slots = std::move(file.cores);
        return directory_.occupy(places.listed, ranks);
    }

    /// For a parent whose job is over, only mpiexec's directory is known.
    AppPlan app_of(ParentRank parent) const {
        if (const auto job = apps_of_jobs_.find(parent.job); job != apps_of_jobs_.end()) {
            for (const AppPlan& app : job->second) {
                if (parent.rank < app.ranks) return app;
                parent.rank -= app.ranks;
            }
        }
        return {.directory = options_.hosts.hybrid_hosts ? "" : planning::current_directory(inherited_)};
    }

    /// A host keeps its max_slots, whichever list names it.
    Slots enter_spawn_hosts(const planning::HostList& list) {
        Slots slots = directory_.enter(list);
        slots.limits.insert(supply_.common.limits.begin(), supply_.common.limits.end());
        return slots;
    }

    /// What every job gets, once nothing can refuse it any more.
    void complete(JobPlan& plan) {
        plan.id = next_job_++;
        plan.name = fmt::format("iolaus_{}_{}", token_, plan.id);
        plan.inherited = inherited_;
        if (options_.hosts.universe == UniverseKind::fixed) plan.universe_size = options_.hosts.universe_size;
        if (options_.hosts.universe == UniverseKind::system) {
            plan.universe_size =
                static_cast<std::uint32_t>(std::min<std::uint64_t>(supply_.universe, planning::max_job_ranks));
        }
        if (plan.size() <= supply_.allocated_tasks)
            plan.placement.scheduler_cpus_per_rank = supply_.cpus_per_task;
        const auto sets_threads = [](const AppPlan& app) { return app.variables.has("OMP_NUM_THREADS"); };
        plan.placement.scheduler_set_threads = planning::pbs_set_threads(inherited_) &&
                                               std::none_of(plan.apps.begin(), plan.apps.end(), sets_threads);
        apps_of_jobs_[plan.id] = plan.apps;
    }

    void warn_about_capital_n(const JobPlan& plan) {
        if (!options_.bare_capital_n) return;
        const std::size_t hosts = directory_.distinct_names(supply_.common).size();
        if (hosts == 1) return;
        supply_.warnings.push_back(
            fmt::format("-N {0} starts {1} in all, as in Hydra; write -n {0} for that, or -ppn {0} for {0} on "
                        "each of the {2} hosts",
                        plan.apps.front().ranks, counted(plan.apps.front().ranks, "rank"), hosts));
    }

    void warn_about_local_user() {
        const Host& here = hosts().front();
        if (here.user.empty() || here.user == inherited_.get("USER") || directory_.loads().front() == 0 ||
            settings_.starter.kind == StarterKind::fork) {
            return;
        }
        supply_.warnings.push_back(fmt::format(
            "{} is this host, so its ranks run as you, not as {}; HYDRA_LAUNCHER_AUTOFORK=0 logs in instead",
            here.name, here.user));
    }

    Options options_;
    Environment inherited_;
    const planning::Scheduler* scheduler_;
    LaunchSettings settings_;
    planning::HostDirectory directory_;
    planning::HostSupply supply_;
    std::string token_ = random_token(8);
    JobId next_job_ = 0;
    std::map<JobId, std::vector<AppPlan>> apps_of_jobs_;  ///< of the jobs that hold slots
};

Planner::Planner(const Options& options, const Environment& environment)
    : state_(std::make_unique<State>(options, environment)) {}

Planner::~Planner() = default;

const LaunchSettings& Planner::settings() const {
    return state_->settings();
}

const std::vector<Host>& Planner::hosts() const {
    return state_->hosts();
}

JobPlan Planner::plan_first_job() {
    return state_->plan_first_job();
}

JobPlan Planner::plan_spawned_job(const SpawnRequest& request) {
    return state_->plan_spawned_job(request);
}

void Planner::release(const JobPlan& plan) {
    state_->release(plan);
}

std::vector<std::string> Planner::take_warnings() {
    return state_->take_warnings();
}

}  // namespace iolaus
