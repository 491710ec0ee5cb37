// One thread's waiting. The hooks report its MPI calls and the polls inside them, and it yields or naps.
// What runs on every message is inline, and reads no clock.
#pragma once

#include <utility>

#include "proxy/preload/rank.hpp"
#include "proxy/preload/yield_gaps.hpp"

namespace iolaus::preload {

enum class CallKind : std::uint8_t {
    none,
    initialisation,  ///< blocking, but its loops do not show how the library will wait later
    blocking,  ///< the library loops, so we pause inside its polls
    test,  ///< the program loops, so we pause as the call returns
};

class Waiter {
public:
    bool in_call() const { return call_ != CallKind::none; }

    /// Makes any intercepted call, and shows it in the thread's slot unless another call encloses it.
    template <typename Function>
    int publish(MpiCall call, bool is_collective, Function function) {
        if (in_call()) return function();
        if (slot_ == nullptr) [[unlikely]] {
            slot_ = &this_rank.claim_thread_slot();
        }
        return publish_outermost(call, is_collective, function);
    }

    template <typename Function>
    int initialise(Function function) {
        slot_->advances.add();
        const int result = inside(CallKind::initialisation, function);
        slot_->advances.add();
        backoff_ = {};
        return result;
    }

    /// Makes a call that starts, or waits for, communication.
    template <typename Function>
    int communicate(Function function) {
        advanced();
        const bool is_timed = !saw_poll_ && this_rank.pauses();
        const Nanos start = is_timed ? coarse_time() : 0ns;
        const int result = inside(CallKind::blocking, function);
        if (is_timed && !saw_poll_) note_unseen_call(coarse_time() - start);
        advanced();
        return result;
    }

    /// True in the usual case, in which communicate() need not time the call or wake any thread.
    bool is_routine() const {
        if (slot_ == nullptr || in_call() || backoff_.naps_are_longest()) return false;
        return !this_rank.pauses() || (saw_poll_ && !this_rank.threaded());
    }
    /// Does the work of both publish() and communicate() in that case.
    template <typename Function>
    int communicate_routinely(MpiCall call, bool is_collective, Function function) {
        return publish_outermost(call, is_collective, [&] {
            slot_->advances.add();
            backoff_.restart();
            call_ = CallKind::blocking;
            const int result = function();
            call_ = CallKind::none;
            leave_rank();
            advanced();
            return result;
        });
    }

    /// Makes a call like MPI_Test. Follow it with advanced(), test_failed() or tested_null_request().
    template <typename Function>
    int test(Function function) {
        if (backoff_.timed()) time_away_ = monotonic_time() - left_test_at_;
        return inside(CallKind::test, function);
    }
    void test_failed();
    void tested_null_request();

    /// Communication has advanced, as the program sees it.
    void advanced() {
        slot_->advances.add();
        progressed();
    }

    /// Something has happened that may end the wait soon.
    void progressed() {
        // A message may be passing through a tree of ranks, where each sleeping rank would add a delay.
        if (backoff_.naps_are_longest()) [[unlikely]] {
            this_rank.wake_neighbours();
        }
        backoff_.restart();
    }

    /// The library polled its network, and may hold a lock.
    void network_polled(const void* queue, bool found_something) {
        if (found_something) {
            slot_->network_events.add();
            return progressed();
        }
        if (!this_rank.pauses()) return;
        if (yield_gaps_.polled(queue) || (call_ == CallKind::blocking && yield_gaps_.gap_lasts()))
            return progressed();
        // If the library yields as well, that is the better place to pause.
        if (!std::exchange(just_yielded_, false)) poll_failed(/*may_hold_lock=*/true);
    }

    /// The library called sched_yield, as it does after an empty poll, and the mode is one that pauses.
    void library_yielded() {
        ++yields_;
        yield_gaps_.yielded();
        just_yielded_ = true;
        poll_failed(/*may_hold_lock=*/false);
        if (this_rank.forwards_yields() && !backoff_.may_nap()) yield();
    }
    unsigned yields() const { return yields_; }
    /// Makes sure that the yields so far are not taken for those of a library that yields after each poll.
    void forget_yields() { yield_gaps_ = {}; }

private:
    template <typename Function>
    int publish_outermost(MpiCall call, bool is_collective, Function function) {
        slot_->collectives.add(is_collective ? 1 : 0);
        slot_->call.store(call, std::memory_order_relaxed);
        const int result = function();
        slot_->call.store(MpiCall::none, std::memory_order_relaxed);
        return result;
    }

    template <typename Function>
    int inside(CallKind call, Function function) {
        const CallKind outer = std::exchange(call_, call);
        if (this_rank.pauses()) enter_rank();
        const int result = function();
        call_ = outer;
        if (outer == CallKind::none) leave_rank();
        return result;
    }

    /// Threads that may nap must know of each other. That takes locked instructions, so threads that spin skip
    /// it.
    void enter_rank() {
        if (has_entered_ || !this_rank.threaded()) return;
        has_entered_ = true;
        this_rank.enter(call_ != CallKind::test);
        if (call_ != CallKind::test) calls_seen_ = this_rank.calls_begun();
    }
    void leave_rank() {
        if (!has_entered_) return;
        has_entered_ = false;
        this_rank.leave();
    }

    /// Counts a test that found nothing. Returns true if the mode pauses, and the tests so far are an idle
    /// loop.
    bool count_test();
    /// Tells the proxy of a long call that spun with no poll seen.
    void note_unseen_call(Nanos length);
    void poll_failed(bool may_hold_lock);
    void yield();
    void nap(bool may_hold_lock);

    Backoff backoff_;
    YieldGaps yield_gaps_;
    ThreadSlot* slot_ = nullptr;  ///< set by the thread's first call
    CallKind call_ = CallKind::none;
    bool saw_poll_ = false;  ///< inside a blocking call, which shows that we can pause this MPI library
    bool just_yielded_ = false;
    bool has_entered_ = false;  ///< Rank::enter() has counted this call
    unsigned yields_ = 0;
    unsigned calls_seen_ = 0;  ///< begun by all the rank's threads, when this wait began
    Nanos left_test_at_{};
    Nanos time_away_{};  ///< between the last two tests
};

inline constinit thread_local Waiter this_waiter;

}  // namespace iolaus::preload
