#include "launcher/insight/hang_judge.hpp"

#include <algorithm>
#include <utility>

namespace iolaus::insight {
namespace {

/// MPI libraries may sleep and spin inside MPI_Init for some time. So ranks get this long there, unless some
/// rank has not called MPI_Init at all.
bool may_be_starting(const std::vector<RankPosition>& ranks) {
    constexpr double longest_init = 20;  // seconds
    const auto is_starting = [](const RankPosition& rank) {
        return rank.position == Position::in_init && rank.seconds_in_init < longest_init;
    };
    const auto is_missing = [](const RankPosition& rank) {
        return rank.position == Position::before_init || rank.position == Position::stopped;
    };
    return std::any_of(ranks.begin(), ranks.end(), is_starting) &&
           std::none_of(ranks.begin(), ranks.end(), is_missing);
}

}  // namespace

void HangJudge::add_job(JobId job, const RangeSet& hosts) {
    jobs_[job] = {.all = hosts, .active = hosts};
    is_asking_ = false;
}

void HangJudge::remove_job(JobId job) {
    jobs_.erase(job);
    is_asking_ = false;
}

void HangJudge::host_lost(HostId host) {
    for (auto& [job, hosts] : jobs_) {
        for (RangeSet* set : {&hosts.all, &hosts.active, &hosts.waiting}) set->remove({host});
    }
    is_asking_ = false;
}

void HangJudge::progress_changed(JobId job, HostId host, HostProgress progress) {
    const auto found = jobs_.find(job);
    if (found == jobs_.end() || !found->second.all.contains(host)) return;
    const auto put = [&](RangeSet& set, bool is_member) { is_member ? set.add(host) : set.remove({host}); };
    put(found->second.active, progress == HostProgress::active);
    put(found->second.waiting, progress == HostProgress::waiting);
    if (!looks_hung()) is_asking_ = false;
}

bool HangJudge::looks_hung() const {
    return std::all_of(jobs_.begin(), jobs_.end(), [](const auto& job) { return job.second.active.empty(); }) &&
           std::any_of(jobs_.begin(), jobs_.end(), [](const auto& job) { return !job.second.waiting.empty(); });
}

std::optional<AskPositions> HangJudge::next_request() {
    if (is_asking_ || !looks_hung()) return std::nullopt;
    is_asking_ = true;
    positions_.clear();
    for (auto& [job, hosts] : jobs_) hosts.unanswered = hosts.all;
    return AskPositions{++request_};
}

std::optional<std::vector<RankPosition>> HangJudge::answered(JobId job, HostId host,
                                                             const HostPositions& answer) {
    progress_changed(job, host, answer.progress);
    const auto found = jobs_.find(job);
    if (!is_asking_ || answer.request != request_ || found == jobs_.end()) return std::nullopt;
    if (!found->second.unanswered.contains(host)) return std::nullopt;
    found->second.unanswered.remove({host});
    for (RankPosition position : answer.ranks) {
        position.job = job;
        position.host = host;
        positions_.push_back(std::move(position));
    }
    const auto has_answered = [](const auto& entry) { return entry.second.unanswered.empty(); };
    if (!std::all_of(jobs_.begin(), jobs_.end(), has_answered)) return std::nullopt;
    if (!may_be_starting(positions_)) return std::exchange(positions_, {});
    is_asking_ = false;  // hosts answer only at their next check, so asking again is no busy loop
    return std::nullopt;
}

}  // namespace iolaus::insight
