// What stands in for the operating system: a virtual clock, machines with cores, and processes.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "base/event_loop.hpp"
#include "tests/simulation/memory.hpp"
#include "tests/simulation/scenario.hpp"

namespace iolaus::simulation {

class VirtualClock {
public:
    Duration now() const { return now_; }
    /// Events of one moment happen in the order in which they were set.
    void at(Duration moment, Callback event);
    /// Goes to the next event. Returns false if there is none.
    bool step();

private:
    Duration now_{};
    std::multimap<Duration, Callback> events_;
};

/// Tasks take its cores in order of arrival, and are not interrupted.
class Machine {
public:
    struct Task {
        std::function<Duration()> work;  ///< returns the CPU time that it stands for
        Callback done;
    };

    Machine(VirtualClock& clock, unsigned cores) : clock_(clock), idle_cores_(cores) {}

    VirtualClock& clock() const { return clock_; }
    void run(Task task);

private:
    void dispatch();

    VirtualClock& clock_;
    unsigned idle_cores_;
    std::deque<Task> waiting_;
};

/// One thread with an event loop. In each turn it handles all that has arrived, then all that it deferred.
class Process {
public:
    explicit Process(Machine& machine) : machine_(machine) {}

    // From outside.
    void post(Callback event);
    void post_at(Duration moment, Callback event);
    void suspend() { suspended_ = true; }
    void resume();
    void kill();

    // From inside.
    Duration now() const { return machine_.clock().now() + spent_; }
    void spend(Duration cpu_time) { spent_ += cpu_time; }
    void defer(Callback event) { deferred_.push_back(std::move(event)); }
    void exit();

    /// It is called at once if the process is gone already.
    void at_exit(Callback event);
    bool is_gone() const { return gone_; }
    bool was_killed() const { return killed_; }
    Machine& machine() const { return machine_; }

    Account memory;
    // What faults have done to it.
    bool cut_off = false;  ///< from the network
    bool lacks_descriptors = false;
    bool lacks_processes = false;

private:
    void wake();
    Duration take_turn();
    void handle_all(std::vector<Callback>& events);

    Machine& machine_;
    std::vector<Callback> arrived_;
    std::vector<Callback> deferred_;
    std::vector<Callback> at_exit_;
    Duration spent_{};  ///< in this turn
    bool awake_ = false;
    bool suspended_ = false;
    bool gone_ = false;
    bool killed_ = false;
};

class VirtualTimer {
public:
    VirtualTimer(Process& process, Callback on_expiry) : process_(process), on_expiry_(std::move(on_expiry)) {}

    void start(Duration delay);
    void stop() { active_ = false; }
    bool active() const { return active_; }

private:
    Process& process_;
    Callback on_expiry_;
    unsigned starts_ = 0;
    bool active_ = false;
};

}  // namespace iolaus::simulation
