// Starting and reaping child processes.
#pragma once

#include <unordered_map>

#include "base/spawn.hpp"

namespace iolaus {

/// "exited with status 3", or "was killed by SIGSEGV".
std::string describe_wait_status(int wait_status);

struct ChildExit {
    int wait_status = 0;
    rusage usage{};
};

/// All children of this process. They are reaped on SIGCHLD, and at no other time.
/// Make it before any descriptor is opened, other than the loop's, and use it on the main thread.
class Children {
public:
    using OnExit = std::function<void(const ChildExit&)>;

    explicit Children(EventLoop& loop);

    /// Returns once the program runs, else throws Error with the step that failed.
    pid_t spawn(const SpawnSpec& spec, OnExit on_exit);
    /// The one call that a worker thread may make; see Spawner. Call watch() for the child in `before_reaping`.
    void spawn_from_worker(const SpawnSpec& spec, std::atomic<pid_t>& pid) {
        spawner_.spawn_from_worker(spec, pid);
    }
    /// For a child that was started elsewhere.
    void watch(pid_t pid, OnExit on_exit);
    /// The child is still reaped, but its exit callback is not called.
    void forget(pid_t pid);
    /// The lowest descriptor number that this process did not inherit from the user.
    int channel_number() const { return spawner_.channel_number(); }
    /// Raises our limit of open files to the hard limit, and returns it. Children keep the original limit.
    std::size_t raise_descriptor_limit() { return spawner_.raise_descriptor_limit(); }
    /// Raises the limit of open files that children start with, as far as the hard limit allows.
    void raise_child_descriptor_limit(rlim_t wanted) { spawner_.raise_child_descriptor_limit(wanted); }

    /// Called while a child, or an adopted orphan, is a zombie that /proc still shows.
    std::function<void(pid_t)> before_reaping;
    /// Called after each batch of exits.
    Callback after_reaping;

private:
    void reap();

    Spawner spawner_;
    std::unordered_map<pid_t, OnExit> watched_;
    SignalWatch sigchld_;
};

}  // namespace iolaus
