#include "proxy/preload/waiter.hpp"

namespace iolaus::preload {

bool Waiter::count_test() {
    slot_->failed_tests.add();
    slot_->last_failed_test.store(slot_->call.load(std::memory_order_relaxed), std::memory_order_relaxed);
    if (!this_rank.pauses()) {
        backoff_.restart();
        return false;
    }
    if (!backoff_.count()) return false;
    left_test_at_ = monotonic_time();
    backoff_.observe(left_test_at_, time_away_, this_rank.bare_loop());
    return backoff_.idle();
}

void Waiter::tested_null_request() {
    count_test();
}

void Waiter::test_failed() {
    if (!count_test()) return;
    const Mode mode = this_rank.mode();
    if (mode == Mode::sleep && backoff_.may_nap()) {
        nap(/*may_hold_lock=*/false);
    } else if (mode == Mode::yield || this_rank.oversubscribed() || backoff_.should_yield()) {
        yield();
    }
    left_test_at_ = monotonic_time();
}

void Waiter::poll_failed(bool may_hold_lock) {
    if (call_ == CallKind::test) return;
    if (!saw_poll_ && call_ == CallKind::blocking) [[unlikely]] {
        saw_poll_ = this_rank.slot().saw_poll = true;
    }
    const Mode mode = this_rank.mode();
    if (mode != Mode::sleep) {
        backoff_.restart();
        if (mode == Mode::yield) yield_core();
        return;
    }
    enter_rank();  // the mode may have changed during this call
    if (backoff_.count()) backoff_.observe(monotonic_time());
    if (backoff_.may_nap()) {
        if (backoff_.idle()) nap(may_hold_lock);
    } else if (this_rank.oversubscribed() || backoff_.should_yield()) {
        yield();
    }
}

void Waiter::yield() {
    yield_core();
    if (backoff_.timed()) backoff_.resume(monotonic_time());
}

void Waiter::nap(bool may_hold_lock) {
    const Nanos began = monotonic_time();
    const bool may_nap_again = this_rank.nap(backoff_.nap(), calls_seen_, may_hold_lock);
    const Nanos now = monotonic_time();
    if (call_ != CallKind::initialisation) {
        slot_->napped_nanoseconds.add(static_cast<std::uint64_t>((now - began).count()));
    }
    if (may_nap_again) return backoff_.resume(now);
    calls_seen_ = this_rank.calls_begun();
    backoff_.restart();
}

void Waiter::note_unseen_call(Nanos length) {
    constexpr Nanos noticeable = 250ms;
    if (length > noticeable && thread_cpu_time() > length / 4) this_rank.slot().spun_unseen = true;
}

}  // namespace iolaus::preload
