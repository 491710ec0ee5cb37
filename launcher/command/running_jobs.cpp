#include "launcher/command/running_jobs.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/process_stat.hpp"
#include "base/text.hpp"

namespace iolaus::insight {
namespace {

using control::Address;

struct JobSocket {
    Address address;
    pid_t listener = 0;  ///< 0 if it takes no connections, or is in another PID namespace
};

/// A stopped mpiexec takes no connections once its backlog is full, and another user can fill it. Such a job is
/// still worth naming. Any socket can have a full backlog, so this checks the process that the name claims.
bool names_our_mpiexec(const Address& address) {
    const std::string program = read_link(fmt::format("/proc/{}/exe", address.launch.pid));
    return !address.is_proxy && program == installed_program("mpiexec.iolaus");
}

/// Anybody can bind a name like ours, or forge a line of the table with a name that holds a newline. Only a
/// connection tells who is listening.
std::vector<JobSocket> find_genuine_sockets() {
    constexpr std::size_t longest_table = 256 << 20;
    const auto table = read_file("/proc/self/net/unix", longest_table);
    if (!table) fail_errno("cannot look for jobs in /proc/self/net/unix");
    std::vector<JobSocket> genuine;
    std::map<int, Address> unreachable;
    for (Address& address : Address::find_all(*table)) {
        if (address.user != geteuid() && geteuid() != 0) continue;
        if (const Fd socket = address.connect()) {
            const auto peer = control::peer_of(socket);
            if (peer && is_trusted(*peer, address)) genuine.push_back({std::move(address), peer->pid});
        } else if (errno == EAGAIN && names_our_mpiexec(address)) {
            unreachable[address.launch.pid] = address;
        }
    }
    for (const JobSocket& socket : genuine) unreachable.erase(socket.listener);
    for (auto& [pid, address] : unreachable) genuine.push_back({std::move(address)});
    return genuine;
}

/// Every process of a job descends from its proxy, which adopts orphans. The innermost job counts.
const JobSocket* find_enclosing_job(const std::vector<JobSocket>& sockets) {
    for (pid_t ancestor = getppid(); ancestor > 0;) {
        const auto listens = [&](const JobSocket& socket) { return socket.listener == ancestor; };
        if (const auto found = std::find_if(sockets.begin(), sockets.end(), listens); found != sockets.end())
            return &*found;
        const auto stat = read_process_stat(ancestor);
        ancestor = stat && stat->parent != ancestor ? stat->parent : 0;
    }
    return nullptr;
}

}  // namespace

bool is_trusted(const ucred& peer, const Address& address) {
    return peer.uid == geteuid() || (geteuid() == 0 && peer.uid == address.user);
}

std::vector<Address> match_jobs(const JobChoice& choice) {
    std::vector<JobSocket> sockets = find_genuine_sockets();
    if (!choice.pid && !choice.includes_pools)
        std::erase_if(sockets, [](const JobSocket& socket) { return socket.address.launch.is_pool(); });
    if (!choice.pid && choice.batch_job.empty()) {
        if (const JobSocket* enclosing = find_enclosing_job(sockets)) return {enclosing->address};
    }
    // A job can have several sockets on one host. Prefer mpiexec's own, which needs no forwarding.
    std::map<std::tuple<int, uid_t, std::string>, Address> by_launch;
    for (const auto& [address, listener] : sockets) {
        const control::LaunchId& launch = address.launch;
        if (choice.pid && launch.pid != *choice.pid) continue;
        if (!choice.batch_job.empty() && launch.batch_job != choice.batch_job) continue;
        const auto [entry, is_new] = by_launch.try_emplace({launch.pid, address.user, launch.token}, address);
        if (!address.is_proxy) entry->second = address;
    }
    std::vector<Address> jobs;
    jobs.reserve(by_launch.size());
    for (auto& [launch, address] : by_launch) jobs.push_back(std::move(address));
    return jobs;
}

std::vector<Address> find_jobs(const JobChoice& choice) {
    std::vector<Address> jobs = match_jobs(choice);
    if (jobs.empty() && choice.pid)
        fail("you have no job {} on {}; iolaus ps lists your jobs", *choice.pid, this_host_name());
    if (jobs.empty() && !choice.batch_job.empty())
        fail("batch job {} runs no mpiexec of yours on {} at present", choice.batch_job, this_host_name());
    return jobs;
}

Address find_one_job(const JobChoice& choice) {
    std::vector<Address> jobs = find_jobs(choice);
    if (jobs.empty()) {
        fail("you have no job on {}; run this on one of the job's hosts, or add --batch-job ID or --host NAME",
             this_host_name());
    }
    const auto is_foreign = [](const Address& job) { return job.user != geteuid(); };
    if (!std::all_of(jobs.begin(), jobs.end(), is_foreign)) std::erase_if(jobs, is_foreign);
    const auto is_job = [](const Address& job) { return !job.launch.is_pool(); };
    if (!std::all_of(jobs.begin(), jobs.end(), is_job)) std::erase_if(jobs, is_job);
    if (jobs.size() == 1) return jobs.front();
    std::vector<std::string> pids;
    pids.reserve(jobs.size());
    for (const Address& job : jobs) pids.push_back(std::to_string(job.launch.pid));
    fail("you have {} jobs here; name one of {} (iolaus ps describes them)", jobs.size(), join(pids, ", "));
}

}  // namespace iolaus::insight
