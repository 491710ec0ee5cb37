// mpiexec's one child: the proxy of the launch host, which holds our standard streams.
#pragma once

#include "base/files.hpp"
#include "base/guardian.hpp"
#include "tree/link.hpp"
#include "tree/link_messages.hpp"

namespace iolaus {

class RootProxy {
public:
    /// Starts the process at once, so that it loads while we read the options and plan. Throws Error.
    RootProxy(EventLoop& loop, Children& children, const Environment& environment);
    ~RootProxy();

    void set_up(Setup setup);
    /// Envelopes are dropped once the proxy has sent Goodbye.
    void send(Envelope envelope);
    bool is_listening() const { return link_.is_connected() && !said_goodbye_; }
    void flush() { link_.flush(); }
    /// The launch is ending: from now on the proxy must answer heartbeats, or it is killed.
    void expect_progress();
    /// Whether it was killed for that.
    bool was_stuck() const { return was_stuck_; }
    const std::string& problem() const { return problem_; }

    std::function<void(const Envelope&)> on_message;
    /// It has exited and its ranks are gone. `problem` is empty if it finished its work.
    std::function<void(const std::string& problem)> on_gone;

private:
    void receive(const Envelope& envelope);
    void check_progress();

    ScratchDirectory scratch_;
    GuardianTimes times_;
    Guardian guardian_;
    Link link_;
    pid_t unused_pid_ = 0;  ///< until it is set up
    bool said_goodbye_ = false;
    std::string problem_;
    Duration silence_limit_{};
    Duration silence_{};  ///< counted in timer ticks, so time in which we were suspended too is left out
    bool was_stuck_ = false;
    Timer progress_timer_;
};

/// All that a launch can set up before it knows its options.
struct LaunchContext {
    explicit LaunchContext(const Environment& environment) : root_proxy(loop, children, environment) {}

    EventLoop loop;
    Children children{loop};
    RootProxy root_proxy;
};

}  // namespace iolaus
