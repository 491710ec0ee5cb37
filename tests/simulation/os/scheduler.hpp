// The virtual clock, machines with cores, and the threads that run the product's code.
#pragma once

#include <ucontext.h>

#include <deque>
#include <map>

#include "base/event_loop.hpp"
#include "tests/simulation/os/costs.hpp"

namespace iolaus::simulation {

class Process;

class VirtualClock {
public:
    using Events = std::multimap<Duration, Callback>;

    Duration now() const { return now_; }
    /// Events of one moment happen in the order in which they were set.
    Events::iterator at(Duration moment, Callback event);
    void cancel(Events::iterator event) { events_.erase(event); }
    /// Goes to the next event. Returns false if there is none up to `limit`.
    bool step(Duration limit);

private:
    Duration now_{};
    Events events_;
};

/// Tasks take its cores in order of arrival, and are not interrupted.
class Machine {
public:
    struct Task {
        std::function<Duration()> work;  ///< returns the CPU time that it stands for
        Callback done;
    };

    explicit Machine(unsigned cores) : idle_cores_(cores) {}

    /// The task never begins inside this call.
    void run(Task task);

private:
    void dispatch();

    unsigned idle_cores_;
    std::deque<Task> waiting_;
};

/// Something that waits for a file to become ready. It may be woken for no reason.
class Waiter {
public:
    virtual void wake() = 0;

protected:
    ~Waiter() = default;
};

/// A stack on which code runs until it waits. Only one runs at a time, so every run is repeatable.
class Thread final : public Waiter {
public:
    Thread(Process& process, Callback body);
    Thread(const Thread&) = delete;
    Thread& operator=(const Thread&) = delete;

    /// It is null while the simulation's own code runs.
    static Thread* current();
    Process& process() const { return process_; }
    void wake() override;
    /// For a process that has exited: destroys what is on the stack, while all its system calls fail.
    void unwind();

    // These are for the current thread.
    void wait();
    /// The same for a noexcept caller: it also returns if the process has exited.
    void suspend() noexcept;
    /// Lets the CPU time that it has spent pass, so that others can act.
    void yield();
    void spend(Duration cpu_time) { spent_ += cpu_time; }
    Duration spent() const { return spent_; }

private:
    static void enter();
    Duration run_slice();
    void resume();

    Process& process_;
    Callback body_;
    void* stack_ = nullptr;
    ucontext_t context_{};
    Duration spent_{};  ///< since it last waited
    bool is_woken_ = false;
    bool is_scheduled_ = false;
    bool has_ended_ = false;
};

}  // namespace iolaus::simulation
