// Telling the library about a job: its applications, hosts and ranks.
#include <sys/stat.h>
#include <unistd.h>

#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"
#include "pmi/pmix/upcalls.hpp"

namespace iolaus::pmix {
namespace {

/// Every rank gets a copy of what is registered. In a larger job it learns only the host of a remote rank.
constexpr std::uint32_t largest_fully_described_job = 4096;

/// The ranks of earlier jobs on each host, after which a job's node ranks begin.
std::map<HostId, std::size_t> earlier_ranks;

std::string comma_list(const RangeSet& ranks) {
    std::string list;
    for (const RankId rank : ranks.members()) {
        if (!list.empty()) list += ',';
        list += std::to_string(rank);
    }
    return list;
}

void describe_world(const Job& job, InfoList& info) {
    info.add_text(PMIX_JOBID, job.name);
    info.add_uint32(PMIX_JOB_SIZE, job.size);
    info.add_uint32(PMIX_UNIV_SIZE, job.universe_size);
    info.add_uint32(PMIX_MAX_PROCS, job.universe_size);
    info.add_uint32(PMIX_JOB_NUM_APPS, job.apps.size());
    info.add_uint32(PMIX_NUM_NODES, job.nodes.size());
    if (job.oversubscribed) info.add_flag(PMIX_NODE_OVERSUBSCRIBED);  // Open MPI takes even false for true
    if (job.parent) {
        const pmix_proc_t parent = Server::instance().proc_of(*job.parent);
        info.add_flag(PMIX_SPAWNED);
        info.add(PMIX_PARENT_ID, &parent, PMIX_PROC);
    }
}

void describe_directories(const Job& job, InfoList& info) {
    const std::string& top = Server::instance().start.directory;
    const std::string own = fmt::format("{}/job{}", top, job.id);
    mkdir(own.c_str(), 0700);  // a rank that needs it reports a failure
    info.add_text(PMIX_TMPDIR, top);
    info.add_text(PMIX_NSDIR, own);
    info.add_flag(PMIX_TDIR_RMCLEAN);
}

void describe_apps(const Job& job, InfoList& info) {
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
void describe_nodes(const Job& job, InfoList& info) {
    std::vector<std::string> names;
    std::vector<std::string> ranks;
    for (const auto& [host, node] : job.nodes) {
        InfoList entry;
        entry.add_uint32(PMIX_NODEID, host);
        entry.add_text(PMIX_HOSTNAME, node.name);
        entry.add_uint32(PMIX_NODE_SIZE, earlier_ranks[host] + node.ranks.size());
        info.add_list(PMIX_NODE_INFO_ARRAY, std::move(entry));
        names.push_back(node.name);
        ranks.push_back(comma_list(node.ranks));
    }
    info.add_text(PMIX_NODE_MAP, join(names, ","));
    info.add_text(PMIX_PROC_MAP, join(ranks, ";"));
}

InfoList describe_rank(const Job& job, RankId rank, HostId host, std::size_t local_rank) {
    std::size_t app = 0;
    RankId app_rank = rank;
    while (app_rank >= job.apps[app].ranks) app_rank -= job.apps[app++].ranks;

    InfoList entry;
    entry.add_rank(PMIX_RANK, rank);
    entry.add_uint32(PMIX_APPNUM, app);
    entry.add_rank(PMIX_APP_RANK, app_rank);
    entry.add_uint32(PMIX_NODEID, host);
    entry.add_uint16(PMIX_LOCAL_RANK, local_rank);
    entry.add_uint16(PMIX_NODE_RANK, earlier_ranks[host] + local_rank);
    if (const auto bound = job.bindings.find(rank); bound != job.bindings.end()) {
        entry.add_text(PMIX_CPUSET, "hwloc:" + bound->second.cpus.text());
        if (!bound->second.locality.empty()) entry.add_text(PMIX_LOCALITY_STRING, bound->second.locality);
    }
    return entry;
}

void describe_ranks(const Job& job, InfoList& info) {
    for (const auto& [host, node] : job.nodes) {
        if (host == Server::instance().start.host || job.size <= largest_fully_described_job) {
            std::size_t local_rank = 0;
            for (const RankId rank : node.ranks.members()) {
                info.add_list(PMIX_PROC_DATA, describe_rank(job, rank, host, local_rank++));
            }
        }
        earlier_ranks[host] += node.ranks.size();
    }
}

void require_registered(pmix_status_t status) {
    if (status != PMIX_SUCCESS) give_up(fmt::format("libpmix refused a job: {}", PMIx_Error_string(status)));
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
    const Job& job = server.jobs[id] = std::move(described);
    const auto here = job.nodes.find(server.start.host);
    const RangeSet local_ranks = here == job.nodes.end() ? RangeSet() : here->second.ranks;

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

}  // namespace iolaus::pmix
