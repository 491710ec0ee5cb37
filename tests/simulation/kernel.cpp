#include "tests/simulation/kernel.hpp"

#include <utility>

namespace iolaus::simulation {

void VirtualClock::at(Duration moment, Callback event) {
    const Charging nobody(nullptr);
    events_.emplace(moment, std::move(event));
}

bool VirtualClock::step() {
    if (events_.empty()) return false;
    const auto next = events_.extract(events_.begin());
    now_ = next.key();
    next.mapped()();
    return true;
}

void Machine::run(Task task) {
    const Charging nobody(nullptr);
    waiting_.push_back(std::move(task));
    dispatch();
}

void Machine::dispatch() {
    while (idle_cores_ > 0 && !waiting_.empty()) {
        Task task = std::move(waiting_.front());
        waiting_.pop_front();
        --idle_cores_;
        clock_.at(clock_.now() + task.work(), [this, done = std::move(task.done)] {
            ++idle_cores_;
            done();
            dispatch();
        });
    }
}

void Process::post(Callback event) {
    if (gone_) return;
    arrived_.push_back(std::move(event));
    wake();
}

void Process::post_at(Duration moment, Callback event) {
    machine_.clock().at(moment, [this, event = std::move(event)]() mutable { post(std::move(event)); });
}

void Process::resume() {
    suspended_ = false;
    wake();
}

void Process::kill() {
    killed_ = !gone_;
    exit();
}

void Process::exit() {
    gone_ = true;
    for (const Callback& event : std::exchange(at_exit_, {})) event();
}

void Process::at_exit(Callback event) {
    gone_ ? event() : at_exit_.push_back(std::move(event));
}

void Process::wake() {
    if (awake_ || suspended_ || arrived_.empty()) return;
    awake_ = true;
    machine_.run({[this] { return take_turn(); },
                  [this] {
                      awake_ = false;
                      wake();
                  }});
}

Duration Process::take_turn() {
    if (suspended_) return {};
    const Charging charging(&memory);
    handle_all(arrived_);
    while (!deferred_.empty()) handle_all(deferred_);
    return std::exchange(spent_, {});
}

void Process::handle_all(std::vector<Callback>& events) {
    for (Callback& event : std::exchange(events, {})) {
        if (!gone_) std::exchange(event, nullptr)();
    }
}

void VirtualTimer::start(Duration delay) {
    active_ = true;
    process_.post_at(process_.now() + delay, [this, start = ++starts_] {
        if (start == starts_ && std::exchange(active_, false)) on_expiry_();
    });
}

}  // namespace iolaus::simulation
