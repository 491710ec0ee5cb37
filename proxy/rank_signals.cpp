#include "proxy/rank_signals.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/log.hpp"
#include "base/text.hpp"
#include "tree/tree_messages.hpp"

namespace iolaus {
namespace {

constexpr Duration slow_ranks_delay = std::chrono::seconds(5);
/// A signal that the sentinel got longer ago than this is not the one that mpiexec now passes on.
constexpr Duration sentinel_memory = std::chrono::seconds(4);

/// Whether the process catches the signal, or blocks it to take it later. Ignoring SIGTERM counts too, as a
/// handler may begin by doing so. Ignoring the other signals does not, since shells and nohup do that.
bool handles(pid_t pid, int number) {
    const SignalHandling handling = signal_handling_of(pid);
    const SignalSet handled = handling.caught_or_blocked | (handling.ignored & signal_set(SIGTERM));
    return (handled & signal_set(number)) != 0;
}

bool asks_to_stop(int number) {
    return (stop_requests & signal_set(number)) != 0;
}

}  // namespace

void signal_rank(pid_t rank, int number) {
    // The kernel does not stop the group of a session's leader for SIGTSTP.
    kill(-rank, number == SIGTSTP && getsid(rank) == rank ? SIGSTOP : number);
}

void report_unkillable(ProxyCore& core, const std::vector<Process>& processes) {
    std::vector<std::string> names;
    for (const Process& process : processes)
        names.push_back(fmt::format("{} (pid {})", process.name, process.pid));
    if (!names.empty())
        core.say(fmt::format("SIGKILL did not end {} on {}", join(names, ", "), core.host().name));
}

RankSignals::RankSignals(ProxyCore& core, const SignalSentinel& sentinel, const LocalJob& job,
                         Callback on_change)
    : core_(core),
      sentinel_(sentinel),
      job_(job),
      processes_(core.loop(), [this](const Process& child) { return owns(child); }),
      stop_signal_(SIGTERM),
      slow_to_stop_(core.loop(), [this] { report_slow_ranks(); }) {
    processes_.on_unkillable = [this, on_change = std::move(on_change)](const std::vector<Process>& left) {
        report_unkillable(core_, left);
        on_change();
    };
}

/// The proxy's children are the ranks of all its jobs, and the orphans that those have left.
bool RankSignals::owns(const Process& child) const {
    const auto leads_its_group = [&](const LocalRank& rank) { return rank.pid == child.group; };
    return job_mark_of(child.pid) == mark_ ||
           std::any_of(job_.ranks.begin(), job_.ranks.end(), leads_its_group);
}

std::set<pid_t> RankSignals::rank_groups() const {
    std::set<pid_t> groups;
    for (const LocalRank& rank : job_.ranks) {
        if (rank.running()) groups.insert(rank.pid);
    }
    return groups;
}

void RankSignals::pass(int number, Duration delay) {
    if (ending_ == Ending::stopped) return;
    if (asks_to_stop(number)) {
        note_savers(number);
        if (std::exchange(ending_, Ending::requested) == Ending::none) {
            stop_signal_ = number;
            slow_to_stop_.start(slow_ranks_delay);
        }
    }
    if (delay == Duration::zero()) return send(number);
    const auto timer = delayed_.emplace(delayed_.end());
    timer
        ->emplace(core_.loop(),
                  [this, timer, number] {
                      if (!was_sent_by_others(number)) send(number);
                      delayed_.erase(timer);
                  })
        .start(delay);
}

/// Each signal that the sentinel got cancels one that mpiexec asks us to pass on.
bool RankSignals::was_sent_by_others(int number) {
    const Clock::time_point now = Clock::now();
    Clock::time_point& accounted_for = last_passed_.try_emplace(number, created_).first->second;
    const std::vector<Clock::time_point> times = sentinel_.times_of(number);
    const auto next =
        std::upper_bound(times.begin(), times.end(), std::max(accounted_for, now - sentinel_memory));
    if (next == times.end()) return false;
    accounted_for = *next;
    ranks_had_sigterm_ |= number == SIGTERM;
    trace("the ranks have had {} from somebody else", signal_name(number));
    return true;
}

void RankSignals::send(int number) {
    const std::set<pid_t> groups = rank_groups();
    if (!asks_to_stop(number)) {
        for (const pid_t group : groups) signal_rank(group, number);
        return;
    }
    note_savers(number);
    ranks_had_sigterm_ |= number == SIGTERM;
    for (const Process& process : processes_.list()) {
        if (!groups.contains(process.group)) signal_and_continue(process.pid, number);
    }
    for (const pid_t group : groups) signal_and_continue(-group, number);
}

void RankSignals::note_savers(int number) {
    const std::set<pid_t> groups = rank_groups();
    for (const Process& process : processes_.list()) {
        if (!groups.contains(process.pid) && handles(process.pid, number)) savers_.insert(process.pid);
    }
}

void RankSignals::stop(bool kill_at_once) {
    ending_ = Ending::stopped;
    // Many programs save their work on the first SIGTERM and die on the second.
    if (ranks_had_sigterm_ || was_sent_by_others(SIGTERM))
        processes_.kill_after(job_.plan.settings.kill_after.value_or(default_kill_after), rank_groups());
    end_processes(kill_at_once);
}

void RankSignals::end_processes(bool kill_at_once) {
    is_ending_processes_ = true;
    delayed_.clear();
    slow_to_stop_.stop();
    const Duration grace = job_.plan.settings.kill_after.value_or(default_kill_after);
    processes_.end(kill_at_once ? Duration::zero() : grace, rank_groups());
}

bool RankSignals::all_gone() {
    if (!is_ending_processes_) {
        if (!rank_groups().empty()) return false;
        const auto left = savers_.empty() ? std::vector<Process>() : processes_.children();
        const auto is_saver = [&](const Process& child) { return savers_.contains(child.pid); };
        if (std::any_of(left.begin(), left.end(), is_saver)) return false;
        end_processes(false);
    }
    return processes_.all_gone();
}

void RankSignals::report_slow_ranks() {
    report::StillWaiting waiting;
    std::set<pid_t> groups;
    for (const Process& process : processes_.list()) groups.insert(process.group);
    for (const LocalRank& rank : job_.ranks) {
        if (rank.running() || (rank.pid != 0 && groups.contains(rank.pid))) waiting.ranks.add(rank.id);
    }
    if (!waiting.ranks.empty()) core_.send(the_launcher, TreeReport(waiting));
}

}  // namespace iolaus
