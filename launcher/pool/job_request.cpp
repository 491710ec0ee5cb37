#include "launcher/pool/job_request.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "launcher/hosts/limits.hpp"
#include "launcher/hosts/planner.hpp"
#include "launcher/pool/host_options.hpp"

namespace iolaus::pool {
namespace {

bool names_hosts(const Options& options) {
    const HostRequest& hosts = options.hosts;
    return !hosts.list.empty() || !hosts.file.empty() || !hosts.rank_file.empty() ||
           std::any_of(options.blocks.begin(), options.blocks.end(),
                       [](const BlockOptions& block) { return block.names_hosts(); });
}

/// Whether it matters to the job how its ranks are divided among hosts.
bool has_shape(const Options& options) {
    const HostRequest& hosts = options.hosts;
    return names_hosts(options) || hosts.ranks_per_host || !hosts.ppr_object.empty() || hosts.round_robin ||
           !hosts.rank_map.empty() || hosts.skip_launch_host ||
           std::any_of(options.blocks.begin(), options.blocks.end(),
                       [](const BlockOptions& block) { return !block.soft.empty() || block.mapping; });
}

/// The most that any block needs. PBS sets OMP_NUM_THREADS to the size of a slot, threads or not.
std::uint32_t cpus_per_rank(const Options& options, const Environment& environment) {
    if (options.placement.cpus_per_rank) return std::max(*options.placement.cpus_per_rank, 1U);
    const std::string inherited =
        planning::pbs_set_threads(environment) ? "" : environment.get("OMP_NUM_THREADS").value_or("");
    std::uint32_t most = std::max(options.hosts.cores_per_rank, 1U);
    for (const std::uint32_t depth : options.placement.depths) most = std::max(most, depth);
    for (const OpenMpiPolicy& policy : options.placement.open_mpi) most = std::max(most, policy.cpus_per_rank);
    for (const BlockOptions& block : options.blocks) {
        const std::string list = block.app.variables.get("OMP_NUM_THREADS").value_or(inherited);
        most = std::max(most, parse_number<std::uint32_t>(trim(list.substr(0, list.find(',')))).value_or(1));
    }
    return most;
}

std::string list_item(const std::string& host, std::uint32_t slots) {
    return fmt::format(fmt::runtime(host.find(':') == host.npos ? "{}:{}" : "[{}]:{}"), host, slots);
}

/// Finds a pool's host by any name that a user may give it.
class PoolHostLookup {
public:
    /// With `is_typed`, the names are the user's, so `localhost` is the client's host.
    PoolHostLookup(const HostsListed& pool, bool is_typed) : pool_(pool), is_typed_(is_typed) {
        for (const ListedHost& host : pool.hosts) by_key_[planning::host_key(host.name)] = &host;
        for (const ListedHost& host : pool.hosts) by_key_.try_emplace(short_key(host.name), &host);
    }

    const ListedHost& find(const std::string& name) {
        if (is_typed_ && here_.is_called(name)) {
            for (const ListedHost& host : pool_.hosts) {
                if (host.id == pool_.clients_host) return host;
            }
        }
        for (const std::string& key : {planning::host_key(name), short_key(name)}) {
            if (const auto found = by_key_.find(key); found != by_key_.end()) return *found->second;
        }
        std::vector<std::string> names;
        for (const ListedHost& host : pool_.hosts) names.push_back(host.name);
        fail("{} is not in the pool, which has {}; name no hosts, or unset IOLAUS_POOL to run without it", name,
             fold_host_names(names));
    }

private:
    /// An address has no domain to drop.
    static std::string short_key(const std::string& name) {
        const bool is_address = name.find_first_not_of("0123456789.") == name.npos;
        return planning::host_key(is_address ? name : name.substr(0, name.find('.')));
    }

    const HostsListed& pool_;
    bool is_typed_;
    planning::LaunchHost here_{this_host_name(), {}};
    std::map<std::string, const ListedHost*> by_key_;
};

}  // namespace

JobRequest::JobRequest(Options options, const Environment& environment) : options_(std::move(options)) {
    HostRequest& hosts = options_.hosts;
    // Scripts pass this file to mean the whole allocation, not its first hosts.
    if (hosts.file == environment.get("PBS_NODEFILE") || hosts.file_yields_to_allocation) hosts.file.clear();
    // The pool replaces the scheduler and the launcher, and decides which host is local.
    hosts.resource_manager = "user";
    hosts.launcher = "ssh";
    hosts.fork_locally = false;
    options_.alternative_dialect = {};
    resources_.ranks = 0;
}

JobRequest JobRequest::of_job(Options options, const Environment& environment,
                              const ListPoolHosts& list_hosts) {
    JobRequest job(std::move(options), environment);
    const PlacementRequest& placement = job.options_.placement;
    job.resources_.cpus_per_rank = cpus_per_rank(job.options_, environment);
    job.resources_.gpus_per_rank =
        placement.gpu_subdevices_per_rank.value_or(placement.gpus_per_rank.value_or(0));

    const std::vector<BlockOptions>& blocks = job.options_.blocks;
    const auto has_no_count = [](const BlockOptions& block) { return block.app.ranks == 0; };
    if (has_shape(job.options_) || std::any_of(blocks.begin(), blocks.end(), has_no_count)) {
        job.plan_on_whole_pool(environment, list_hosts());
        return job;
    }
    for (const BlockOptions& block : blocks) job.resources_.ranks += block.app.ranks;
    // Spawned ranks stay within the job's slots, and -usize is how a job says that it will spawn.
    if (job.options_.hosts.universe == UniverseKind::fixed)
        job.resources_.ranks = std::max(job.resources_.ranks, job.options_.hosts.universe_size);
    return job;
}

JobRequest JobRequest::of_pool(Options options, const Environment& environment, const HostsListed& outer) {
    JobRequest pool(std::move(options), environment);
    pool.resources_.is_pinned = true;
    if (!names_hosts(pool.options_)) {
        for (const ListedHost& host : outer.hosts)
            pool.add_to_shape(host.id, pool.options_.hosts.ranks_per_host.value_or(host.slots));
        return pool;
    }
    PoolHostLookup lookup(outer, /*is_typed=*/true);
    const PoolHosts named = find_pool_hosts(pool.options_, environment);
    for (HostId id = 0; id < named.hosts.size(); ++id) {
        if (named.slots[id] == 0U) continue;
        const ListedHost& host = lookup.find(named.hosts[id].name);
        pool.add_to_shape(host.id, named.slots[id].value_or(host.slots));
    }
    return pool;
}

std::size_t JobRequest::add_to_shape(HostId host, std::uint32_t ranks) {
    const auto [entry, is_new] = positions_.try_emplace(host, resources_.shape.size());
    if (is_new) resources_.shape.push_back({host, 0});
    resources_.shape[entry->second].ranks += ranks;
    resources_.ranks += ranks;
    return entry->second;
}

/// Plans the job as if it had the whole pool, and keeps only the counts, so that other hosts can serve.
void JobRequest::plan_on_whole_pool(const Environment& environment, const HostsListed& pool) {
    const bool is_typed = names_hosts(options_);
    const bool has_one_slot =
        pool.is_default && !has_shape(options_) && !options_.hosts.rules.default_host_has_cores;
    resources_.is_pinned = is_typed || !options_.hosts.rank_map.empty() || options_.hosts.skip_launch_host;
    Options whole = options_;
    if (whole.hosts.list.empty() && whole.hosts.file.empty()) {
        std::vector<std::string> items;
        for (const ListedHost& host : pool.hosts) {
            const std::uint32_t room = host.slots / ((resources_.cpus_per_rank - 1) / host.cpus_per_slot + 1);
            items.push_back(list_item(host.name, has_one_slot ? 1 : std::max(room, 1U)));
        }
        whole.hosts.list = join(items, ",");
        whole.hosts.rules.all_hosts_have_cores = false;
    }
    Planner planner(std::move(whole), environment);
    const JobPlan plan = planner.plan_first_job();
    for (std::string& warning : planner.take_warnings()) options_.warnings.push_back(std::move(warning));
    options_.bare_capital_n = 0;
    options_.placement = plan.placement;
    options_.hosts.numbering = RankNumbering::as_mapped;
    for (std::size_t block = 0; block < plan.apps.size(); ++block)
        options_.blocks[block].app.ranks = plan.apps[block].ranks;

    PoolHostLookup lookup(pool, is_typed);
    std::map<HostId, std::size_t> position_of;
    for (const RankLayout::Block& block : plan.layout.cycle()) {
        for (HostId id = block.first_host; id < block.first_host + block.hosts; ++id) {
            const Host& host = planner.hosts()[id];
            if (!host.binding.empty()) fail("a host file's binding= does not apply in a pool; use -bind-to");
            if (!position_of.contains(id)) {
                const auto ranks = static_cast<std::uint32_t>(plan.layout.count_on(id));
                position_of[id] = add_to_shape(lookup.find(host.name).id, ranks);
            }
            rank_map_ += fmt::format("{}({},1,{})", rank_map_.empty() ? "" : ",", position_of[id], block.each);
        }
    }
}

Options JobRequest::options_for(const Granted& granted) const {
    Options options = options_;
    for (BlockOptions& block : options.blocks) block = {.app = std::move(block.app)};
    HostRequest& hosts = options.hosts = {};
    hosts.resource_manager = options_.hosts.resource_manager;
    hosts.launcher = options_.hosts.launcher;
    hosts.rank_map = rank_map_;
    hosts.numbering = options_.hosts.numbering;
    hosts.hybrid_hosts = options_.hosts.hybrid_hosts;
    hosts.universe = options_.hosts.universe;
    hosts.universe_size = options_.hosts.universe_size;
    hosts.fork_locally = false;

    StarterSettings& starter = options.settings.starter;
    std::vector<std::string> items;
    for (const GrantedHost& host : granted.hosts) {
        items.push_back(list_item(host.name, host.ranks));
        if (!host.is_local) continue;
        hosts.fork_locally = true;
        starter.launch_host_address = host.name;
    }
    hosts.list = join(items, ",");
    if (starter.interface.empty()) starter.interface = granted.interface;
    options.settings.propagate_host_names &= granted.propagate_host_names;
    // The pool carries every link, so proxies between would only add hops.
    options.settings.fanout = planning::max_hosts;
    return options;
}

}  // namespace iolaus::pool
