#include "launcher/delay_notices.hpp"

#include "base/text.hpp"

namespace iolaus {

DelayNotices::DelayNotices(LauncherCore& core)
    : core_(core), report_timer_(core.loop(), [this] { name_awaited_processes(); }) {}

void DelayNotices::add(const report::StillWaiting& waiting) {
    constexpr std::size_t most_named = 4;
    (waiting.for_output ? held_ranks_ : slow_ranks_).add(waiting.ranks);
    holder_count_ += waiting.processes.size();
    for (const std::string& process : waiting.processes) {
        if (holders_.size() < most_named) holders_.push_back(process);
    }
    if (!report_timer_.active()) report_timer_.start(std::chrono::milliseconds(100));
}

void DelayNotices::name_awaited_processes() {
    if (!slow_ranks_.empty()) {
        core_.say(fmt::format("still waiting for {} to stop; Ctrl-C twice, or --kill-after, sends SIGKILL",
                              name_ranks(std::exchange(slow_ranks_, {}))));
    }
    if (holder_count_ == 0) return;
    if (holder_count_ > holders_.size())
        holders_.push_back(fmt::format("and {} more", holder_count_ - holders_.size()));
    core_.say(fmt::format(
        "waiting for background processes that hold the output of {}: {}; redirect theirs to let the job end",
        name_ranks(std::exchange(held_ranks_, {})), join(std::exchange(holders_, {}), ", ")));
    holder_count_ = 0;
}

}  // namespace iolaus
