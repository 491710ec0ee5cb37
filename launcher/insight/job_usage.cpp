#include "launcher/insight/job_usage.hpp"

#include <sys/wait.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace iolaus::insight {
namespace {

std::string in_later_attempt(JobId job) {
    return attempt_of(job) == 0 ? "" : fmt::format(" (attempt {})", attempt_of(job));
}

}  // namespace

void JobUsage::gather(const std::vector<const JobPlan*>& plans, std::map<HostId, HostUsage> answers) {
    struct Rows {
        std::size_t first = 0;
        std::size_t count = 0;
    };
    std::map<JobId, Rows> rows_of_job;
    for (const JobPlan* plan : plans) {
        rows_of_job[plan->id] = {ranks.size(), plan->size()};
        for (RankId rank = 0; rank < plan->size(); ++rank) {
            ranks.push_back({.job = plan->id, .rank = rank, .host = plan->layout.host_of(rank)});
        }
    }
    hosts = std::move(answers);
    for (auto& [id, host] : hosts) {
        for (RankUsage& rank : std::exchange(host.ranks, {})) {
            const Rows rows = rows_of_job[rank.job];  // none for a job that is not shown
            if (rank.rank >= rows.count) continue;
            rank.host = id;
            ranks[rows.first + rank.rank] = std::move(rank);
        }
    }
}

std::string JobUsage::name_hosts(const RangeSet& ids) const {
    std::vector<std::string> names;
    for (const HostId id : ids.members()) names.push_back(host_names.at(id));
    return fold_host_names(names);
}

std::string JobUsage::describe_size() const {
    RangeSet used;
    for (const RankUsage& rank : ranks) used.add(rank.host);
    const std::size_t attempts =
        ranks.empty() ? 1 : attempt_of(ranks.back().job) - attempt_of(ranks.front().job) + 1;
    return counted(ranks.size(), "rank") + " on " + counted(used.size(), "host") +
           (attempts > 1 ? " in " + counted(attempts, "attempt") : "");
}

std::string rank_label(const RankUsage& rank) {
    const std::string job = number_of(rank.job) == 0 ? "" : fmt::format("{}.", number_of(rank.job));
    return fmt::format("{}{}{}", job, rank.rank, in_later_attempt(rank.job));
}

std::string name_job_ranks(JobId job, const RangeSet& ranks) {
    return name_ranks(ranks) + of_spawned_job(job) + in_later_attempt(job);
}

std::string_view state_name(RankState state) {
    switch (state) {
    case RankState::not_initialised: return "not yet initialised";
    case RankState::running: return "running";
    case RankState::in_fence: return "in a fence";
    case RankState::finalized: return "finalized";
    case RankState::exited: return "exited";
    default: return "unknown";
    }
}

int shell_status(int wait_status) {
    return WIFSIGNALED(wait_status) ? exit_status::of_signal(WTERMSIG(wait_status)) : WEXITSTATUS(wait_status);
}

}  // namespace iolaus::insight
