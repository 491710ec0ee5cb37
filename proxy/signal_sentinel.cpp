#include "proxy/signal_sentinel.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/log.hpp"
#include "proxy/host_job.hpp"

namespace iolaus {

SignalSentinel::SignalSentinel(ProxyCore& core, std::function<void(int)> on_signal)
    : core_(core), on_signal_(std::move(on_signal)), start_timer_(core.loop(), [this] { start_if_needed(); }) {}

void SignalSentinel::start_soon() {
    if (!std::exchange(is_wanted_, true)) start_timer_.start(std::chrono::milliseconds(5));
}

void SignalSentinel::start_if_needed() {
    const auto has_processes = [](const HostJobs::value_type& job) {
        return !job.second->output().streams_closed() ||
               std::ranges::any_of(job.second->ranks, [](const LocalRank& rank) { return !rank.exit; });
    };
    is_wanted_ = std::ranges::any_of(core_.jobs(), has_processes);
    if (is_wanted_) start();
}

void SignalSentinel::start() try {
    auto [ours, theirs] = make_socket_pair();
    // Its name lacks "iolaus", so that "pkill iolaus", which does not signal the ranks, misses it too.
    const SpawnSpec spec{.role = ChildRole::proxy,
                         .program = installed_private_file("signal-sentinel"),
                         .arguments = {"signal-sentinel"},
                         .stdio = {theirs.get(), -1, -1},
                         .leads_session = ranks_lead_sessions(),
                         .waits_until_running = false};
    pid_ = core_.children().spawn(spec, [this](const ChildExit& exit) {
        pid_ = 0;
        // It dies of a signal that comes before it has blocked them.
        if (!is_wanted_ || !WIFSIGNALED(exit.wait_status)) return;
        const int number = WTERMSIG(exit.wait_status);
        if ((passed_signals & signal_set(number)) == 0) return;
        note(number);
        start();
    });
    const auto on_input = [this](std::string_view numbers) {
        for (const char number : numbers) note(number);
    };
    channel_.emplace(core_.loop(), std::move(ours), on_input, [] {});
} catch (const Error& error) {
    trace("no sentinel, so every signal is passed on: {}", error.what());
}

void SignalSentinel::note(int number) {
    constexpr std::size_t most_remembered = 64;
    if (recent_.size() == most_remembered) recent_.pop_front();
    recent_.emplace_back(number, Clock::now());
    on_signal_(number);
}

std::vector<Clock::time_point> SignalSentinel::times_of(int number) const {
    std::vector<Clock::time_point> times;
    for (const auto& [received, time] : recent_) {
        if (received == number) times.push_back(time);
    }
    return times;
}

bool SignalSentinel::finish() {
    is_wanted_ = false;
    start_timer_.stop();
    if (pid_ != 0) kill(pid_, SIGKILL);
    return pid_ == 0;
}

}  // namespace iolaus
