// What mpiexec does about signals and the time limit.
#include <unistd.h>

#include <csignal>

#include "base/log.hpp"
#include "launcher/launcher.hpp"

namespace iolaus {

void Launcher::on_signal(int number, HostId receiver) {
    trace("got {}", signal_name(number));
    if (number == SIGTSTP) return suspend();
    if (number == SIGCONT && input_) input_->resume();
    if (number == SIGCONT || number == SIGWINCH) {
        const WindowSize size = window_size(isatty(STDOUT_FILENO) != 0 ? STDOUT_FILENO : STDERR_FILENO);
        if (size.rows > 0) order(command::Resize{size.rows, size.columns});
        return;
    }
    interrupted_ |= number == SIGINT && receiver == the_launcher;
    switch (signal_policy_.judge(number, receiver, Clock::now())) {
    case SignalPolicy::Action::none: return;
    case SignalPolicy::Action::kill: return kill_ranks(exit_status::of_signal(SIGINT), "interrupted again");
    case SignalPolicy::Action::pass_on:
        if (!outcome_.is_stopping()) order(command::PassSignal{number});
        if ((stop_requests & signal_set(number)) != 0) request_stop(number);
    }
}

void Launcher::request_stop(int number) {
    if (std::exchange(stop_requested_, true)) return;
    outcome_.stop_requested();
    bound_output_wait();
    if (options_.settings.kill_after) kill_timer_.start(*options_.settings.kill_after);
    // With no rank to die of the signal, it is ours.
    const Error why("stopped by " + signal_name(number), exit_status::of_signal(number));
    if (!tracker_.close(why)) outcome_.record_interrupt(why.status(), why.what());
    reconsider();
}

void Launcher::kill_ranks(int status, const std::string& why) {
    order(command::Stop{.kill_at_once = true});
    fail(Error(why + "; sending SIGKILL", status));
}

void Launcher::bound_output_wait() {
    order(command::BoundOutputWait{});
    printer_.bound_output_wait();
    root_.wake();
}

void Launcher::suspend() {
    order(command::PassSignal{SIGTSTP});
    root_.flush();
    if (input_) input_->release_terminal();
    take_default_action(SIGTSTP);  // returns once we are continued
    if (input_) input_->resume();
    order(command::PassSignal{SIGCONT});
}

/// Each service in turn has its say, as the stacks must be taken before the ranks are ended.
void Launcher::time_is_up(std::size_t next_service) {
    if (next_service == 0) {
        const double seconds = std::chrono::duration<double>(*options_.time_limit).count();
        say(outcome_
                .failed(exit_status::time_limit, fmt::format("the time limit of {:g} s has passed", seconds))
                .message);
        bound_output_wait();
    }
    if (next_service == services_.size()) return react({.stop = true});
    services_[next_service]->time_is_up([this, next_service] { time_is_up(next_service + 1); });
}

}  // namespace iolaus
