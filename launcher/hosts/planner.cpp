#include "launcher/hosts/planner.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "launcher/hosts/dialect_warning.hpp"
#include "launcher/hosts/limits.hpp"
#include "launcher/hosts/object_count.hpp"
#include "launcher/hosts/pbs_chunks.hpp"
#include "launcher/hosts/rank_map.hpp"
#include "launcher/hosts/soft_count.hpp"
#include "launcher/hosts/spares.hpp"
#include "launcher/hosts/spawn_info.hpp"
#include "launcher/hosts/spawn_placement.hpp"
#include "launcher/hosts/starter_choice.hpp"
#include "launcher/hosts/typed_text.hpp"
#include "launcher/hosts/working_directory.hpp"

namespace iolaus::planning {
namespace {

HostDirectory make_host_directory(const Options& options, const Environment& environment, StarterKind starter) {
    Forked forked =
        options.hosts.fork_locally || options.singleton_port ? Forked::launch_host : Forked::no_host;
    if (starter == StarterKind::fork) forked = Forked::every_host;
    // Slurm's name for a node need not be its host name.
    const std::string slurm_name =
        starter == StarterKind::slurm ? environment.get("SLURMD_NODENAME").value_or("") : "";
    const LaunchHost here(this_host_name(), {options.settings.starter.launch_host_address, slurm_name});
    if (starter != StarterKind::slurm || options.singleton_port) return {here, forked};
    return {here, forked, find_slurm_launch_node(environment, here)};
}

/// MPI libraries tell the children a port, at which the parent then waits for them.
bool comes_from_mpi_comm_spawn(const SpawnRequest& request) {
    return request.initial_keys.contains("PARENT_ROOT_PORT_NAME") ||
           !request.commands.front().variables.get("OMPI_PARENT_PORT").value_or("").empty();
}

}  // namespace

Planner::Planner(Options options, Environment environment)
    : options_(std::move(options)),
      environment_(std::move(environment)),
      scheduler_(find_scheduler(options_.hosts.resource_manager, environment_)),
      starter_(choose_starter(options_.hosts, options_.settings.starter.program,
                              scheduler_ != nullptr ? scheduler_->starter : StarterKind::ssh)),
      directory_(make_host_directory(options_, environment_, starter_)),
      available_(find_available_slots(options_, environment_, scheduler_, starter_, directory_)),
      token_(random_token(8)),
      fabric_key_(random_token(16).insert(16, "-")) {
    StarterSettings& starter = options_.settings.starter;
    starter.kind = starter.pool ? starter.pool->starter : starter_;
    starter.limits = ResourceLimits::of_this_process();
    starter.proxy_program = options_.hosts.hybrid_hosts ? "iolaus-proxy" : installed_program("iolaus-proxy");
    starter.slurm_components = std::move(available_.slurm_components);
    settle_extra_arguments(starter, options_.hosts);
    options_.settings.guardian_kill_after = options_.settings.kill_after;
    if (std::string& directory = options_.settings.output.directory; !directory.empty())
        directory = absolute(directory);
}

JobPlan Planner::plan_first_job() {
    JobPlan plan{.placement = options_.placement, .singleton_port = options_.singleton_port};
    for (const BlockOptions& block : options_.blocks) {
        plan.apps.emplace_back(block.app).directory = absolute(block.app.directory);
    }
    plan.layout = lay_out_first_job(plan);
    complete(plan);
    plan.placement.chunk_threads = find_chunk_threads(plan);
    if (!warn_about_capital_n()) warn_about_dialect(plan);
    warn_about_local_user();
    return plan;
}

JobPlan Planner::plan_spawned_job(const SpawnRequest& request) {
    if (request.commands.empty()) fail("a spawn needs a program");
    const SpawnPlacement placement(request, options_);
    JobPlan plan{
        .placement = placement.request(), .parent = request.parent, .initial_keys = request.initial_keys};
    if (number_of(next_job_) == 0) fail("the limit of {} spawns has been reached", number_of(next_job_ - 1));
    plan.is_awaited_by_parent = comes_from_mpi_comm_spawn(request);
    const AppPlan parent = app_of(request.parent);
    // New hosts must be entered before the order takes its copy of the loads.
    std::vector<SpawnedBlock> blocks;
    std::vector<std::optional<Slots>> own_slots;
    for (const SpawnRequest::App& command : request.commands) {
        const auto& listed = blocks.emplace_back(read_spawn_command(command, parent, options_)).hosts;
        own_slots.push_back(listed ? std::optional(placement.rearrange(enter_spawn_hosts(*listed)))
                                   : std::nullopt);
    }
    const Slots common = placement.rearrange(available_.common);
    RankOrder order(placement.loads_to_count(directory_.loads()), placement.numbering());
    for (std::size_t i = 0; i < blocks.size(); ++i) {
        AppPlan& app = plan.apps.emplace_back(std::move(blocks[i].app));
        const Slots& slots = own_slots[i] ? *own_slots[i] : common;
        if (!blocks[i].soft.empty()) {
            // Programs such as mpi4py's pool always pass `soft`, and count on getting all that they ask for.
            const std::uint64_t room = slots.are_stated ? order.unused(slots) : max_job_ranks;
            app.ranks = choose_soft_count(blocks[i].soft, app.ranks, room);
        }
        order.add(slots, app.ranks);
    }
    plan.layout = directory_.occupy(order.finish(), order.size());
    complete(plan);
    plan.settings.torch = false;
    return plan;
}

std::optional<JobPlan> Planner::plan_restart(const JobPlan& previous, std::uint32_t attempt,
                                             const RangeSet& left_out) {
    const auto order = move_to_spares(directory_.order_of(previous.layout), available_.common,
                                      [&](HostIndex host) { return directory_.is_among(host, left_out); });
    if (!order) return std::nullopt;
    release(previous);
    JobPlan plan = previous;
    plan.layout = directory_.occupy(*order, previous.size());
    next_job_ = first_job_of(attempt);
    identify(plan);
    return plan;
}

void Planner::release(const JobPlan& plan) {
    if (apps_of_jobs_.erase(plan.id) != 0) directory_.release(plan.layout);
}

void Planner::avoid(const RangeSet& hosts) {
    if (hosts.empty()) return;
    std::vector<SlotRun> usable = available_.common.listed;
    std::erase_if(usable, [&](const SlotRun& run) { return directory_.is_among(run.host, hosts); });
    if (!usable.empty()) available_.common.listed = std::move(usable);
}

std::vector<std::string> Planner::take_warnings() {
    return std::exchange(available_.warnings, {});
}

/// The empty path is the current directory. Hosts that share no paths get every path as it was typed.
std::string Planner::absolute(const std::string& path) const {
    if (options_.hosts.hybrid_hosts || path.starts_with('/')) return path;
    return path_from(current_directory(environment_), path);
}

RankLayout Planner::lay_out_first_job(JobPlan& plan) {
    if (plan.singleton_port) {
        plan.apps.front().ranks = 1;
        return directory_.occupy({{.host = launch_host_index, .count = 1}}, 1);
    }
    const bool has_map = !options_.hosts.rank_map.empty();
    const bool has_file = !options_.hosts.rank_file.empty();
    const bool has_block_hosts = std::any_of(options_.blocks.begin(), options_.blocks.end(),
                                             [](const BlockOptions& block) { return block.names_hosts(); });
    if ((has_map && has_file) || ((has_map || has_file) && has_block_hosts)) {
        fail("-rankmap, a rank file and -host in a block each place the ranks; keep one");
    }
    if (has_map) return follow_rank_map(plan);
    if (has_file) return follow_rank_file(plan);

    RankOrder order(directory_.loads(), options_.hosts.numbering);
    for (std::size_t i = 0; i < plan.apps.size(); ++i) {
        plan.apps[i].ranks =
            count_ranks(plan.apps[i].ranks, options_.blocks[i].soft, available_.for_block(i), order);
    }
    const std::vector<SlotRun> runs = order.finish();
    plan.placement.exceeds_slots = order.exceeds_slots();
    plan.placement.assumed_cores = available_.assumed_cores;
    return directory_.occupy(runs, order.size());
}

RankLayout Planner::follow_rank_map(JobPlan& plan) {
    Slots map{.listed = parse_rank_map(options_.hosts.rank_map, available_.common.listed.size())};
    const std::uint32_t ranks = count_all_ranks(plan, available_.common);
    if (map.total() < ranks && map.listed.front().host != 0) {
        fail("-rankmap places {} of {}; lengthen it, or start it with host 0 to repeat it", map.total(),
             counted(ranks, "rank"));
    }
    for (SlotRun& run : map.listed) run.host = available_.common.listed[run.host].host;
    return directory_.occupy(map.listed, ranks);
}

RankLayout Planner::follow_rank_file(JobPlan& plan) {
    const std::string& path = options_.hosts.rank_file;
    RankFile file =
        parse_rank_file(read_typed_file(path, "rank file"), path, directory_.distinct_names(available_.common));
    const Slots places = directory_.enter(file.hosts);
    const std::uint32_t ranks = count_all_ranks(plan, places);
    if (places.total() < ranks) fail("{} has no line for rank {}; add one", path, places.total());
    file.cores.erase(file.cores.lower_bound(ranks), file.cores.end());
    plan.placement.rank_slots = std::move(file.cores);
    return directory_.occupy(places.listed, ranks);
}

/// Settles how many ranks a block has, and adds them to the order.
std::uint32_t Planner::count_ranks(std::uint32_t asked, const std::string& soft, const Slots& slots,
                                   RankOrder& order) const {
    const bool is_common = &slots == &available_.common;
    std::uint64_t ranks = asked;
    if (!soft.empty()) {
        const std::uint64_t room = is_common && available_.is_default ? idle_cpus(order) : order.unused(slots);
        ranks = choose_soft_count(soft, asked == 0 ? max_job_ranks : asked, room);
    } else if (asked == 0) {
        ranks = is_common && available_.default_ranks ? *available_.default_ranks : slots.total();
    }
    order.add(slots, ranks);
    return static_cast<std::uint32_t>(ranks);
}

/// The job's size, where a rank map or rank file, not `slots`, says which rank goes where.
std::uint32_t Planner::count_all_ranks(JobPlan& plan, const Slots& slots) const {
    RankOrder order(directory_.loads(), RankNumbering::as_mapped);
    for (std::size_t i = 0; i < plan.apps.size(); ++i) {
        plan.apps[i].ranks = count_ranks(plan.apps[i].ranks, options_.blocks[i].soft, slots, order);
    }
    return order.size();
}

/// The capacity of the default host. Its single slot is only a placeholder.
std::uint64_t Planner::idle_cpus(const RankOrder& order) const {
    const std::uint64_t cpus = usable_cpu_count();
    return cpus - std::min(cpus, std::uint64_t{directory_.loads()[launch_host_index]} + order.size());
}

/// For a parent whose job is over, only mpiexec's directory is known.
AppPlan Planner::app_of(ParentRank parent) const {
    if (const auto job = apps_of_jobs_.find(parent.job); job != apps_of_jobs_.end()) {
        for (const AppPlan& app : job->second) {
            if (parent.rank < app.ranks) return app;
            parent.rank -= app.ranks;
        }
    }
    return {.directory = absolute("")};
}

/// A host keeps its max_slots, whichever list names it.
Slots Planner::enter_spawn_hosts(const HostList& list) {
    Slots slots = directory_.enter(list);
    slots.limits.insert(available_.common.limits.begin(), available_.common.limits.end());
    return slots;
}

void Planner::identify(JobPlan& plan) {
    plan.id = next_job_++;
    plan.name = fmt::format("iolaus_{}_{}", token_, plan.id);
    apps_of_jobs_[plan.id] = plan.apps;
}

/// Fills in the fields that every plan has. Call it after the last check that can refuse the job.
void Planner::complete(JobPlan& plan) {
    identify(plan);
    plan.settings = static_cast<const JobSettings&>(options_.settings);
    plan.inherited = environment_;
    plan.fabric_key = fabric_key_;
    const std::uint64_t slots = available_.is_default ? usable_cpu_count() : available_.common.total();
    plan.slots = static_cast<std::uint32_t>(
        std::min<std::uint64_t>(std::max(slots, available_.universe), max_job_ranks));
    if (options_.hosts.universe == UniverseKind::fixed) plan.universe_size = options_.hosts.universe_size;
    if (options_.hosts.universe == UniverseKind::system) {
        plan.universe_size =
            static_cast<std::uint32_t>(std::min<std::uint64_t>(available_.universe, max_job_ranks));
    }
    if (plan.size() <= available_.allocated_tasks)
        plan.placement.scheduler_cpus_per_rank = available_.cpus_per_task;
    const auto sets_threads = [](const AppPlan& app) { return app.variables.has("OMP_NUM_THREADS"); };
    plan.placement.scheduler_set_threads =
        pbs_set_threads(environment_) && std::none_of(plan.apps.begin(), plan.apps.end(), sets_threads);
}

bool Planner::warn_about_capital_n() {
    const std::uint32_t ranks = options_.bare_capital_n;
    if (ranks == 0) return false;
    const std::size_t listed = directory_.distinct_names(available_.common).size();
    if (listed == 1) return false;
    available_.warnings.push_back(
        fmt::format("-N {0} starts {1} in all, as in Hydra; write -n {0} for that, or -ppn {0} for {0} on "
                    "each of the {2} hosts, as --dialect openmpi would",
                    ranks, counted(ranks, "rank"), listed));
    return true;
}

void Planner::warn_about_dialect(const JobPlan& plan) {
    const bool has_one_host = available_.common.listed.size() == 1 && hosts().size() <= 2;
    std::string text = dialect_warning(options_, environment_, plan.layout, hosts(), has_one_host);
    if (!text.empty()) available_.warnings.push_back(std::move(text));
}

void Planner::warn_about_local_user() {
    const Host& here = hosts().front();
    const bool names_another_user = !here.user.empty() && here.user != environment_.get("USER");
    const bool runs_ranks = directory_.loads()[launch_host_index] > 0;
    if (!names_another_user || !runs_ranks || starter_ == StarterKind::fork) return;
    available_.warnings.push_back(fmt::format(
        "{} is this host, so its ranks run as you, not as {}; HYDRA_LAUNCHER_AUTOFORK=0 logs in instead",
        here.name, here.user));
}

}  // namespace iolaus::planning
