// Telling libpmix about a job's applications, hosts and ranks, and about its end.
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"
#include "pmi/pmix/upcalls.hpp"

namespace iolaus::pmix {
namespace {

/// Every rank gets a copy of what is registered. In a larger job it learns only the host of a remote rank.
constexpr std::uint32_t largest_fully_described_job = 4096;

std::map<HostId, RangeSet> node_ranks_in_use;

/// Takes the lowest free numbers, because a node rank has only 16 bits.
RangeSet take_node_ranks(HostId host, std::size_t count) {
    RangeSet& in_use = node_ranks_in_use[host];
    RangeSet taken;
    for (std::uint32_t number = 0; count > 0; ++number) {
        if (in_use.contains(number)) continue;
        taken.add(number);
        --count;
    }
    in_use.add(taken);
    return taken;
}

std::string directory_of(const Job& job) {
    return job_directory(Server::instance().start.directory, job.id);
}

std::string comma_list(const RangeSet& ranks) {
    std::string list;
    for (const RankId rank : ranks.members()) {
        if (!list.empty()) list += ',';
        list += std::to_string(rank);
    }
    return list;
}

void describe_world(const RegisteredJob& job, InfoList& info) {
    info.add_text(PMIX_JOBID, job.name);
    info.add_uint32(PMIX_JOB_SIZE, job.size);
    info.add_uint32(PMIX_UNIV_SIZE, job.universe_size);
    info.add_uint32(PMIX_MAX_PROCS, job.universe_size);
    info.add_uint32(PMIX_JOB_NUM_APPS, job.apps.size());
    info.add_uint32(PMIX_NUM_NODES, job.nodes.size());
    if (!job.fabric_key.empty()) info.add_text(PMIX_CREDENTIAL, job.fabric_key);
    if (job.oversubscribed) info.add_flag(PMIX_NODE_OVERSUBSCRIBED);  // Open MPI ignores the key's value
    if (job.parent) {
        const pmix_proc_t parent = Server::instance().proc_of(*job.parent);
        info.add_flag(PMIX_SPAWNED);
        info.add(PMIX_PARENT_ID, &parent, PMIX_PROC);
    }
}

void describe_directories(const RegisteredJob& job, InfoList& info) {
    mkdir(directory_of(job).c_str(), 0700);  // if this fails, a rank that needs the directory says so
    info.add_text(PMIX_TMPDIR, Server::instance().start.directory);
    info.add_text(PMIX_NSDIR, directory_of(job));
    info.add_flag(PMIX_TDIR_RMCLEAN);
}

void describe_apps(const RegisteredJob& job, InfoList& info) {
    std::vector<std::string> sizes;
    std::vector<std::string> leaders;
    RankId leader = 0;
    for (const Job::App& app : job.apps) {
        InfoList entry;
        entry.add_uint32(PMIX_APPNUM, sizes.size());
        entry.add_uint32(PMIX_APP_SIZE, app.ranks);
        entry.add_rank(PMIX_APPLDR, leader);
        entry.add_text(PMIX_APP_ARGV, app.command_line);
        if (!app.directory.empty()) entry.add_text(PMIX_WDIR, app.directory);
        info.add_list(PMIX_APP_INFO_ARRAY, std::move(entry));
        sizes.push_back(std::to_string(app.ranks));
        leaders.push_back(std::to_string(leader));
        leader += app.ranks;
    }
    // For MPI_INFO_ENV.
    info.add_text("OMPI_APP_SIZES", join(sizes, " "));
    info.add_text("OMPI_FIRST_RANKS", join(leaders, " "));
}

/// From the two maps, the library derives each host's peers, their number and their leader.
void describe_nodes(const RegisteredJob& job, InfoList& info) {
    std::vector<std::string> names;
    std::vector<std::string> ranks;
    for (const auto& [host, node] : job.nodes) {
        InfoList entry;
        entry.add_uint32(PMIX_NODEID, host);
        entry.add_text(PMIX_HOSTNAME, node.name);
        entry.add_uint32(PMIX_NODE_SIZE, node_ranks_in_use[host].size());
        info.add_list(PMIX_NODE_INFO_ARRAY, std::move(entry));
        names.push_back(node.name);
        ranks.push_back(comma_list(node.ranks));
    }
    info.add_text(PMIX_NODE_MAP, join(names, ","));
    info.add_text(PMIX_PROC_MAP, join(ranks, ";"));
}

InfoList describe_rank(const Job& job, RankId rank, HostId host, std::size_t local_rank,
                       std::size_t node_rank) {
    std::size_t app = 0;
    RankId app_rank = rank;
    while (app_rank >= job.apps[app].ranks) app_rank -= job.apps[app++].ranks;

    InfoList entry;
    entry.add_rank(PMIX_RANK, rank);
    entry.add_uint32(PMIX_APPNUM, app);
    entry.add_rank(PMIX_APP_RANK, app_rank);
    entry.add_uint32(PMIX_NODEID, host);
    entry.add_uint16(PMIX_LOCAL_RANK, local_rank);
    entry.add_uint16(PMIX_NODE_RANK, node_rank);
    if (const auto bound = job.bindings.find(rank); bound != job.bindings.end()) {
        entry.add_text(PMIX_CPUSET, "hwloc:" + bound->second.cpus.text());
        if (!bound->second.locality.empty()) entry.add_text(PMIX_LOCALITY_STRING, bound->second.locality);
    }
    return entry;
}

void describe_ranks(const RegisteredJob& job, InfoList& info) {
    for (const auto& [host, node] : job.nodes) {
        if (host != Server::instance().start.host && job.size > largest_fully_described_job) continue;
        const std::vector<RankId> ranks = node.ranks.members();
        const std::vector<std::uint32_t> node_ranks = job.node_ranks.at(host).members();
        for (std::size_t i = 0; i < ranks.size(); ++i) {
            info.add_list(PMIX_PROC_DATA, describe_rank(job, ranks[i], host, i, node_ranks[i]));
        }
    }
}

void require_registered(pmix_status_t status) {
    if (status != PMIX_SUCCESS) give_up(fmt::format("libpmix refused a job: {}", PMIx_Error_string(status)));
}

/// Ranks map the topology from shared memory. libpmix also puts three XML copies into every job's data, and
/// leaks that data for each rank of each PMIx_Connect. So we keep only hwloc 2's form, and none in spawned
/// jobs. A rank that can use neither probes the machine itself.
void limit_topology_copies(const Job& job) {
    const auto keys = std::make_shared<InfoList>();
    keys->add_flag(PMIX_HWLOC_XML_V1);
    keys->add_flag(PMIX_LOCAL_TOPO);
    if (job.parent) keys->add_flag(PMIX_HWLOC_XML_V2);
    call_library(
        [&](auto done, void* context) {
            return PMIx_server_deregister_resources(keys->data(), keys->size(), done, context);
        },
        [keys](pmix_status_t /*status*/) {});
}

/// The library takes calls in order, so the job is complete once its last rank is.
void register_clients(const Job& job, const RangeSet& ranks) {
    for (const RankId rank : ranks.members()) {
        const pmix_proc_t proc = make_proc(job.name, rank);
        call_library(
            [&](auto done, void* context) {
                return PMIx_server_register_client(&proc, geteuid(), getegid(), nullptr, done, context);
            },
            [id = job.id, is_last = rank == ranks.back()](pmix_status_t status) {
                require_registered(status);
                if (is_last) Server::instance().send(Registered{id});
            });
    }
}

}  // namespace

void register_job(Job described) {
    Server& server = Server::instance();
    const JobId id = described.id;
    RegisteredJob& job = server.jobs[id] = {std::move(described)};
    for (const auto& [host, node] : job.nodes) job.node_ranks[host] = take_node_ranks(host, node.ranks.size());
    const auto here = job.nodes.find(server.start.host);
    const RangeSet local_ranks = here == job.nodes.end() ? RangeSet() : here->second.ranks;

    limit_topology_copies(job);
    const auto info = std::make_shared<InfoList>();
    for (const auto describe :
         {describe_world, describe_directories, describe_apps, describe_nodes, describe_ranks}) {
        describe(job, *info);
    }
    const pmix_proc_t world = make_proc(job.name, PMIX_RANK_WILDCARD);
    call_library(
        [&](auto done, void* context) {
            return PMIx_server_register_nspace(world.nspace, static_cast<int>(local_ranks.size()), info->data(),
                                               info->size(), done, context);
        },
        [info](pmix_status_t status) { require_registered(status); });
    register_clients(job, local_ranks);
}

void forget_job(JobId id) {
    Server& server = Server::instance();
    const auto entry = server.jobs.extract(id);
    if (!entry) return;
    const RegisteredJob& job = entry.mapped();
    for (const auto& [host, taken] : job.node_ranks) node_ranks_in_use[host].remove(taken);
    const auto is_of_job = [&](const pmix_proc_t& member) { return job.name == member.nspace; };
    std::erase_if(server.groups, [&](const auto& group) {
        return std::any_of(group.second.begin(), group.second.end(), is_of_job);
    });
    const pmix_proc_t world = make_proc(job.name, PMIX_RANK_WILDCARD);
    // Without a callback, the call would wait for this very thread.
    PMIx_server_deregister_nspace(
        world.nspace, [](pmix_status_t /*status*/, void* /*context*/) {}, nullptr);
    std::error_code ignored;  // whatever stays is removed with the scratch directory
    std::filesystem::remove_all(directory_of(job), ignored);
}

}  // namespace iolaus::pmix
