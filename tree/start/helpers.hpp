// The processes that start proxies for us: ssh, srun and the like, and forked proxies themselves.
#pragma once

#include <list>

#include "base/children.hpp"
#include "base/fd.hpp"

namespace iolaus::start {

/// Keeps the last bytes of a stream of text.
class Tail {
public:
    void append(std::string_view text);
    /// The last few lines as one, fit for a message.
    std::string last_lines() const;

private:
    std::string text_;
};

/// ssh can be killed without harm, and may be waiting for something that an rc file left running.
constexpr Duration short_grace = std::chrono::milliseconds(300);
/// A scheduler takes its time to clean up, and records a killed helper as a failure.
constexpr Duration scheduler_grace = std::chrono::seconds(3);

struct HelperSpec {
    SpawnSpec process;  ///< with no `program`, the first argument is looked up in PATH
    /// How long it may take to exit by itself once its proxies are done.
    Duration grace = short_grace;
    /// Only the helper itself is killed: srun keeps a second process, which then cancels the step.
    bool spares_group = false;
};

/// A running helper, and the end of its stderr.
class Helper {
public:
    /// Throws Error where the program cannot be run.
    Helper(EventLoop& loop, Children& children, HelperSpec spec, Callback after_exit);
    ~Helper();

    bool runs() const { return !wait_status_; }
    /// The status that it exited with; nothing while it runs or after a signal.
    std::optional<int> exit_code() const;
    Duration grace() const { return grace_; }
    std::string stderr_tail();
    /// The same without reading on, for use in `on_line`.
    std::string stderr_tail_so_far() const { return tail_.last_lines(); }
    /// Forgets the stderr so far, since what a login printed at its start does not explain a later loss.
    void clear_stderr_tail();
    /// The end of its stderr, or else how it ended.
    std::string explain_end();
    /// Ends the helper, with no further callback. A forked proxy only gets SIGCONT, as it must end its ranks.
    void dismiss();
    void kill();

    Callback on_exit;
    std::function<void(std::string_view)> on_line;  ///< of stderr

private:
    bool read_stderr();
    void drain_stderr();
    void pass_lines(std::string_view text);
    void exited(int wait_status);

    Children& children_;
    std::string name_;
    ChildRole role_;
    Duration grace_;
    bool spares_group_;
    Callback after_exit_;
    pid_t pid_ = 0;
    std::optional<int> wait_status_;
    Tail tail_;
    std::string unfinished_line_;
    Pipe stderr_ = make_pipe();
    Watch readable_;
};

/// Owns every helper of one proxy, so that each is reaped whatever becomes of its host.
class Helpers {
public:
    Helpers(EventLoop& loop, Children& children);

    Helper& start(HelperSpec spec);
    /// Calls back when all have exited. Those still running after their grace period are killed.
    void finish(Callback done);

private:
    void check_finished();
    void give_up_waiting();

    EventLoop& loop_;
    Children& children_;
    std::list<Helper> helpers_;
    std::size_t running_ = 0;
    Callback done_;
    bool killed_ = false;
    Timer timeout_;
};

}  // namespace iolaus::start
