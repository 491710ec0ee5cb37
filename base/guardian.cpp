#include "base/guardian.hpp"

#include <sys/wait.h>

#include <csignal>

#include "base/error.hpp"
#include "base/signals.hpp"

namespace iolaus {

Guardian::Guardian(EventLoop& loop, Children& children, const GuardianTimes& times)
    : children_(children),
      times_(times),
      processes_(loop),
      stopped_too_long_(loop, [this] { signal_proxy(SIGCONT); }) {
    become_subreaper();
}

void Guardian::guard(pid_t proxy, std::function<void(int)> done) {
    proxy_ = proxy;
    done_ = std::move(done);
    children_.watch(proxy, [this](const ChildExit& exit) {
        wait_status_ = exit.wait_status;
        if (exit.wait_status != 0) processes_.end(times_.kill_after);
    });
    children_.after_reaping = [this] { check(); };
    processes_.on_unkillable = [this](const std::vector<Process>& /*left*/) { check(); };
}

void Guardian::signal_proxy(int number) const {
    if (proxy_ != 0 && !wait_status_) kill(proxy_, number);
}

void Guardian::kill_proxy() {
    if (proxy_ == 0 || wait_status_) return;
    signal_proxy(SIGKILL);
    // It may be in an uninterruptible sleep, so its exit is not waited for without limit.
    children_.forget(proxy_);
    wait_status_ = SIGKILL;
    processes_.end(times_.kill_after);
    check();
}

void Guardian::check() {
    if (wait_status_) {
        if (done_ && (*wait_status_ == 0 || processes_.all_gone()))
            std::exchange(done_, nullptr)(*wait_status_);
        return;
    }
    // If only the proxy is stopped, its peers declare it lost after the host timeout. We then continue it, so
    // that it can end its ranks.
    siginfo_t change{};
    if (waitid(P_PID, static_cast<id_t>(proxy_), &change, WSTOPPED | WCONTINUED | WNOHANG) != 0) return;
    if (change.si_code == CLD_STOPPED) stopped_too_long_.start(times_.host_timeout + std::chrono::seconds(1));
    if (change.si_code == CLD_CONTINUED) stopped_too_long_.stop();
}

int run_guardian(pid_t proxy, const GuardianTimes& times) {
    EventLoop loop;
    Children children(loop);
    Guardian guardian(loop, children, times);
    const SignalWatch signals(loop, passed_signals, [&](int number) { guardian.signal_proxy(number); });
    int status = 0;
    guardian.guard(proxy, [&](int wait_status) {
        status =
            WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : exit_status::of_signal(WTERMSIG(wait_status));
        loop.stop();
    });
    loop.run();
    return status;
}

}  // namespace iolaus
