// One thread's waiting. The hooks report its MPI calls and the polls inside them; it yields or naps.
// What runs on every message is inline, and reads no clock.
#pragma once

#include <utility>

#include "proxy/preload/rank.hpp"

namespace iolaus::preload {

enum class CallKind : std::uint8_t {
    none,
    initialisation,  ///< blocking, but its loops say nothing of how the library will wait later
    blocking,  ///< the library loops, so we pause inside its polls
    test,  ///< the program loops, so we pause as the call returns
};

class Waiter {
public:
    bool in_call() const { return call_ != CallKind::none; }

    template <typename Function>
    int initialise(Function function) {
        const int result = inside(CallKind::initialisation, function);
        backoff_ = {};
        return result;
    }

    /// Makes a call that starts, or waits for, communication.
    template <typename Function>
    int communicate(Function function) {
        progressed();
        const Nanos start = saw_poll_ ? 0ns : coarse_time();
        const int result = inside(CallKind::blocking, function);
        if (!saw_poll_) note_unseen_call(coarse_time() - start);
        progressed();
        return result;
    }

    /// The usual case, in which communicate() has nothing to find out and nobody to tell.
    bool is_routine() const {
        return saw_poll_ && !in_call() && !backoff_.fast_asleep() && !this_rank.threaded();
    }
    /// What is left of communicate() then.
    template <typename Function>
    int communicate_routinely(Function function) {
        backoff_.restart();
        call_ = CallKind::blocking;
        const int result = function();
        call_ = CallKind::none;
        progressed();
        return result;
    }

    /// Makes a call like MPI_Test. Follow it with progressed(), test_failed() or test_told_nothing().
    template <typename Function>
    int test(Function function) {
        if (backoff_.timed()) time_away_ = monotonic_time() - left_test_at_;
        return inside(CallKind::test, function);
    }
    void test_failed();
    void test_told_nothing();

    void progressed() {
        // Our message may be on its way through a tree, in which each sleeper would add a nap.
        if (backoff_.fast_asleep()) [[unlikely]] {
            this_rank.wake_neighbours();
        }
        backoff_.restart();
    }

    /// The library polled its network, and may hold a lock.
    void network_polled(bool found_something) {
        if (found_something) return progressed();
        // Where the library yields as well, that is the better place to pause.
        if (!std::exchange(just_yielded_, false)) poll_failed(/*may_hold_lock=*/true);
    }

    /// The library called sched_yield, as it does after an empty poll.
    void library_yielded() {
        ++yields_;
        just_yielded_ = true;
        poll_failed(/*may_hold_lock=*/false);
        if (this_rank.slot().keeps_yields && !backoff_.drowsy()) give_way();
    }
    unsigned yields() const { return yields_; }

private:
    template <typename Function>
    int inside(CallKind call, Function function) {
        const bool announced = !in_call() && this_rank.threaded();
        if (announced) {
            this_rank.enter(call != CallKind::test);
            if (call != CallKind::test) calls_seen_ = this_rank.calls_begun();
        }
        const CallKind outer = std::exchange(call_, call);
        const int result = function();
        call_ = outer;
        if (announced) this_rank.leave();
        return result;
    }

    /// True where the tests so far show an idle loop.
    bool count_test();
    /// Finds out whether this is a library whose polls we never see.
    void note_unseen_call(Nanos length);
    void poll_failed(bool may_hold_lock);
    void give_way();
    void nap(bool may_hold_lock);

    Backoff backoff_;
    CallKind call_ = CallKind::none;
    bool saw_poll_ = false;  ///< inside a blocking call, and so the library is one that we can pause
    bool just_yielded_ = false;
    unsigned yields_ = 0;
    unsigned calls_seen_ = 0;  ///< of all the rank's threads, when this wait began
    Nanos left_test_at_{};
    Nanos time_away_{};  ///< between the last two tests
};

inline constinit thread_local Waiter this_waiter;

}  // namespace iolaus::preload
