#include "proxy/rank_signals.hpp"

#include <algorithm>
#include <csignal>

#include "base/text.hpp"
#include "tree/job_messages.hpp"

namespace iolaus {
namespace {

constexpr Duration slow_ranks_delay = std::chrono::seconds(5);

/// Whether the process catches the signal, or blocks it to take it later. A handler for SIGTERM may have
/// begun by ignoring it; the other requests are ignored for a different reason, by shells and nohup.
bool handles(pid_t pid, int number) {
    const SignalHandling handling = signal_handling_of(pid);
    const SignalSet handled = handling.caught_or_blocked | (handling.ignored & signal_set(SIGTERM));
    return (handled & signal_set(number)) != 0;
}

std::string describe_processes(const std::vector<Process>& processes) {
    std::vector<std::string> names;
    names.reserve(processes.size());
    for (const Process& process : processes)
        names.push_back(fmt::format("{} (pid {})", process.name, process.pid));
    return join(names, ", ");
}

}  // namespace

RankSignals::RankSignals(ProxyCore& core, bool interactive, Callback advance)
    : core_(core),
      interactive_(interactive),
      processes_(core.loop()),
      slow_to_stop_(core.loop(), [this] { report_slow_ranks(); }) {
    processes_.on_unkillable = [this, advance = std::move(advance)](const std::vector<Process>& left) {
        if (!left.empty())
            core_.say(fmt::format("SIGKILL did not end {} on {}", describe_processes(left), core_.host().name));
        advance();
    };
}

std::set<pid_t> RankSignals::rank_groups() const {
    std::set<pid_t> groups;
    for (const auto& [id, job] : core_.jobs()) {
        for (const LocalRank& rank : job.ranks) {
            if (rank.running()) groups.insert(rank.pid);
        }
    }
    return groups;
}

void RankSignals::pass(int number) {
    const std::set<pid_t> groups = rank_groups();
    const bool asks_to_stop = (stop_requests & signal_set(number)) != 0;
    if (asks_to_stop) {
        ask_descendants_to_stop(number, groups);
        if (stop_signal_ == 0) {
            stop_signal_ = number;
            slow_to_stop_.start(slow_ranks_delay);
        }
    }
    // An interactive rank leads a session, whose group the kernel does not stop for SIGTSTP.
    if (number == SIGTSTP && interactive_) number = SIGSTOP;
    for (const pid_t group : groups) {
        asks_to_stop ? signal_and_continue(-group, number) : void(kill(-group, number));
    }
}

void RankSignals::ask_descendants_to_stop(int number, const std::set<pid_t>& groups) {
    for (const Process& process : processes_.list()) {
        if (!groups.contains(process.pid) && handles(process.pid, number)) savers_.insert(process.pid);
        if (!groups.contains(process.group)) signal_and_continue(process.pid, number);
    }
}

void RankSignals::stop(bool kill_at_once) {
    if (stop_signal_ == 0) stop_signal_ = SIGTERM;
    ending_ = true;
    slow_to_stop_.stop();
    const Duration grace = core_.settings().kill_after.value_or(default_kill_after);
    processes_.end(kill_at_once ? Duration::zero() : grace, rank_groups());
}

bool RankSignals::all_gone() {
    if (!ending_) {
        if (!rank_groups().empty()) return false;
        const auto left = savers_.empty() ? std::vector<Process>() : processes_.children();
        if (std::any_of(left.begin(), left.end(),
                        [&](const Process& child) { return savers_.contains(child.pid); })) {
            return false;
        }
        stop(false);
    }
    return processes_.all_gone();
}

void RankSignals::report_slow_ranks() {
    report::StillWaiting waiting;
    const std::vector<Process> left = processes_.list();
    std::set<pid_t> groups;
    for (const Process& process : left) groups.insert(process.group);
    for (const auto& [id, job] : core_.jobs()) {
        for (const LocalRank& rank : job.ranks) {
            if (rank.running() || (rank.pid != 0 && groups.contains(rank.pid))) waiting.ranks.add(rank.id);
        }
    }
    if (!waiting.ranks.empty()) core_.send(the_launcher, Report(waiting));
}

}  // namespace iolaus
