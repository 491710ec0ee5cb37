#include "proxy/insight/stack_requests.hpp"

#include "proxy/host_job.hpp"
#include "proxy/insight/stack_snapshot.hpp"

namespace iolaus::insight {

void StackRequests::ask(std::uint32_t request) {
    constexpr std::size_t most_waiting = 64;  // mpiexec's own timeout covers further requests
    if (requests_.size() < most_waiting) requests_.push_back(request);
    if (requests_.size() > 1) return;
    const auto groups = std::make_shared<StackGroups>();
    std::vector<TracedRank> running;
    for (const auto& [id, job] : core_.jobs()) {
        for (const LocalRank& rank : job->ranks) {
            if (rank.running()) {
                running.push_back({.job = id, .rank = rank.id, .pid = rank.pid});
            } else {
                const std::string outcome =
                    rank.exit ? describe_wait_status(rank.exit->wait_status) : "has not started";
                (*groups)[{.job = id, .frames = {"(" + outcome + ")"}}].add(rank.id);
            }
        }
    }
    if (running.empty()) return send_stacks(*groups);
    try {
        tracer_.run([groups, running] { groups->merge(snapshot_stacks(running)); },
                    [this, groups] { send_stacks(*groups); });
    } catch (const Error& error) {  // no thread could be started, which must not end the job
        add_failure(*groups, running, error.what());
        send_stacks(*groups);
    }
}

void StackRequests::send_stacks(const StackGroups& groups) {
    for (const std::uint32_t request : std::exchange(requests_, {})) {
        core_.send(the_launcher, InsightMessage(HostStacks{.request = request, .groups = groups}));
    }
}

}  // namespace iolaus::insight
