#include "launcher/insight/allocation_timer.hpp"

namespace iolaus::insight {
namespace {

/// This leaves time to ask the scheduler once more, and for the slowest host to send its stacks.
constexpr std::chrono::seconds allocation_margin(30);
/// If the allocation's end has moved by less than this, it still counts as imminent.
constexpr std::chrono::seconds allocation_slack(5);
/// A script may run thousands of short jobs, which should not each question the scheduler.
constexpr std::chrono::seconds delay_before_asking(2);

}  // namespace

AllocationTimer::AllocationTimer(LauncherCore& core, OnNearEnd on_near_end)
    : core_(core),
      on_near_end_(std::move(on_near_end)),
      timer_(core.loop(), [this] { ask_scheduler(); }),
      worker_(core.loop()) {
    if (const TimeLeft left = time_left_by_variable(environment_, std::time(nullptr))) {
        wait_until_near(*left);
    } else if (is_in_batch_job(environment_)) {
        timer_.start(delay_before_asking);
    }
}

void AllocationTimer::ask_scheduler() {
    const auto answer = std::make_shared<TimeLeft>();
    worker_.run([answer, environment = environment_] { *answer = ask_time_left(environment); },
                [this, answer] { take_answer(*answer); });
}

void AllocationTimer::take_answer(TimeLeft answer) {
    if (!end_ && !answer) {
        return core_.say(
            fmt::format("warning: --stacks cannot tell when the allocation ends, since {} gave no "
                        "answer; set --timeout to a little less than its limit",
                        environment_.has("PBS_JOBID") ? "qstat" : "squeue"));
    }
    const auto left = answer ? *answer : std::chrono::ceil<std::chrono::seconds>(*end_ - Clock::now());
    if (!end_ || left > allocation_margin + allocation_slack) return wait_until_near(left);
    on_near_end_(std::max(left, std::chrono::seconds(0)));
}

/// A job that starts within the margin gets half of what is left, so that its stacks show more than its start.
void AllocationTimer::wait_until_near(std::chrono::seconds left) {
    end_ = Clock::now() + left;
    if (left < no_time_limit) timer_.start(std::max<Duration>(left - allocation_margin, Duration(left) / 2));
}

}  // namespace iolaus::insight
