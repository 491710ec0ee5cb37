// What `iolaus tasks` does about signals. Tasks get them as the ranks of mpiexec do.
#include <csignal>

#include "base/text.hpp"
#include "launcher/tasks/task_runner.hpp"

namespace iolaus::tasks {

void TaskRunner::on_signal(int number, HostId receiver) {
    if (number == SIGTSTP) return receiver == the_launcher ? suspend() : void();
    had_ctrl_c_ |= number == SIGINT && receiver == the_launcher;
    const bool is_from_terminal = receiver == the_launcher && signals_->came_from_kernel();
    switch (signal_policy_.judge(number, receiver, Clock::now())) {
    case SignalPolicy::Action::none: return;
    case SignalPolicy::Action::pass_on: {
        const Duration delay = time_for_scheduler_signal(pool_.starter(), pool_.manager().hosts().size());
        return pass_signal(number, is_from_terminal ? Duration() : delay);
    }
    case SignalPolicy::Action::kill:
        pool_.manager().printer().say("interrupted again; sending SIGKILL");
        return interrupt_all(Error("killed after a second Ctrl-C", exit_status::of_signal(SIGKILL)), true);
    }
}

void TaskRunner::pass_signal(int number, Duration delay) {
    for (auto& [lease, attempt] : attempts_) attempt.pass_signal({number, delay});
    if ((stop_requests & signal_set(number)) == 0) return;
    if (!std::exchange(was_interrupted_, true) && !attempts_.empty()) {
        pool_.manager().say(fmt::format("{}: no more tasks start; waiting for {}{}", signal_name(number),
                                        counted(attempts_.size(), "running task"),
                                        number == SIGINT ? ", which a second Ctrl-C kills" : ""));
    }
    was_asked_to_stop_ = true;
    stop_starting(exit_status::of_signal(number));
    pool_.manager().bound_waits();
    advance();
}

/// Without the pool we write to stderr ourselves. That can block, and a signal must still end us.
void TaskRunner::before_saying() {
    if (pool_is_gone_) unblock_signals(stop_requests);
}

void TaskRunner::suspend() {
    pass_signal(SIGTSTP);
    progress_.hide();
    pool_.manager().flush();
    take_default_action(SIGTSTP);  // This returns once we are continued.
    pass_signal(SIGCONT);
}

}  // namespace iolaus::tasks
