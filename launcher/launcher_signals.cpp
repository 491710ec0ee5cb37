// What mpiexec does about signals and the time limit.
#include <unistd.h>

#include <csignal>

#include "base/log.hpp"
#include "launcher/launcher.hpp"

namespace iolaus {

Error time_limit_error(Duration limit) {
    return Error(
        fmt::format("the time limit of {:g} s has passed", std::chrono::duration<double>(limit).count()),
        exit_status::time_limit);
}

void Launcher::proxy_signalled(HostId host, int number) {
    if (number != SIGTSTP) return on_signal(number, host);
    // An interactive rank got Ctrl-Z. Our terminal is raw, so do what it would have done.
    if (input_ && input_->terminal_is_raw()) kill(0, SIGTSTP);
}

void Launcher::on_signal(int number, HostId receiver) {
    trace("got {}", signal_name(number));
    if (number == SIGTSTP) return suspend();
    if (number == SIGCONT && input_) input_->resume();
    if (number == SIGCONT || number == SIGWINCH) {
        const WindowSize size = window_size(isatty(STDOUT_FILENO) != 0 ? STDOUT_FILENO : STDERR_FILENO);
        if (size.rows > 0)
            manager_.send(all_hosts, TreeCommand(command::Resize{size.rows, size.columns}), true);
        return;
    }
    interrupted_ |= number == SIGINT && receiver == the_launcher;
    const bool is_from_terminal = receiver == the_launcher && signals_->came_from_kernel();
    switch (signal_policy_.judge(number, receiver, Clock::now())) {
    case SignalPolicy::Action::none: return;
    case SignalPolicy::Action::pass_on: {
        const Duration delay =
            time_for_scheduler_signal(planner_.settings().starter.kind, manager_.hosts().size());
        return pass_signal(number, is_from_terminal ? Duration() : delay);
    }
    case SignalPolicy::Action::kill:
        for (const auto& service : manager_.services()) service->interrupted_again();
        stop_jobs(/*kill_at_once=*/true);
        return tree_failed(Error("interrupted again; sending SIGKILL", exit_status::of_signal(SIGINT)));
    }
}

void Launcher::pass_signal(int number, Duration delay) {
    if ((stop_requests & signal_set(number)) != 0) {
        verdict_.record_stop_request();
        manager_.bound_waits();
        if (restart_is_scheduled())
            return tree_failed(Error("stopped by " + signal_name(number), exit_status::of_signal(number)));
        // If no rank is running, exit with 128 + the signal.
        if (!has_unreaped_jobs()) {
            verdict_.add(
                {Failure::Kind::plain, exit_status::of_signal(number), "stopped by " + signal_name(number)});
        }
    }
    for (const auto& [id, job] : manager_.jobs()) job->pass_signal({number, delay});
}

void Launcher::suspend() {
    pass_signal(SIGTSTP);
    manager_.flush();
    if (input_) input_->release_terminal();
    take_default_action(SIGTSTP);  // returns once we are continued
    if (input_) input_->resume();
    pass_signal(SIGCONT);
}

/// The services are told first, one after another, since stacks must be taken before the ranks are ended.
void Launcher::time_is_up(std::size_t next_service) {
    if (next_service == 0) {
        if (restarts_) restarts_->cancel();
        manager_.bound_waits();
        manager_.printer().say_verdict(verdict_.add(Failure::of(time_limit_error(*options_.time_limit))));
    }
    if (next_service == manager_.services().size()) return stop_jobs();
    manager_.services()[next_service]->time_is_up([this, next_service] { time_is_up(next_service + 1); });
}

}  // namespace iolaus
