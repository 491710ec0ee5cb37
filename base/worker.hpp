// A thread for calls that can block without warning, so that the loop never does.
#pragma once

#include <memory>
#include <thread>

#include "base/event_loop.hpp"

namespace iolaus {

/// The thread blocks every signal, so all are left for the loop.
/// Returns an empty thread at the limit of processes, or where a container forbids clone3.
std::thread start_thread(const Callback& run);

/// Runs tasks one at a time, in order. The thread starts with the first task. A task that is still blocked when
/// the Worker is destroyed is abandoned, so a task must own all the data that it uses.
class Worker {
public:
    explicit Worker(EventLoop& loop);
    ~Worker();

    /// Runs `task`, which must not throw, on the thread, and then `done` on the loop.
    void run(Callback task, Callback done);

private:
    struct Thread;
    EventLoop& loop_;
    std::unique_ptr<Thread> thread_;
};

}  // namespace iolaus
