#include "proxy/preload/waiter.hpp"

namespace iolaus::preload {

bool Waiter::count_test() {
    if (!backoff_.count()) return false;
    left_test_at_ = monotonic_time();
    backoff_.observe(left_test_at_, time_away_, this_rank.bare_loop());
    return backoff_.idle();
}

void Waiter::test_told_nothing() {
    count_test();
}

void Waiter::test_failed() {
    const Mode mode = this_rank.mode();
    if (mode == Mode::spin) return backoff_.restart();
    if (!count_test()) return;
    if (mode == Mode::sleep && backoff_.drowsy()) {
        nap(/*may_hold_lock=*/false);
    } else if (mode == Mode::yield || this_rank.oversubscribed() || backoff_.hogging()) {
        give_way();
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
    if (backoff_.count()) backoff_.observe(monotonic_time());
    if (backoff_.drowsy()) {
        if (backoff_.idle()) nap(may_hold_lock);
    } else if (this_rank.oversubscribed() || backoff_.hogging()) {
        give_way();
    }
}

void Waiter::give_way() {
    yield_core();
    if (backoff_.timed()) backoff_.resume(monotonic_time());
}

void Waiter::nap(bool may_hold_lock) {
    if (this_rank.nap(backoff_.nap(), calls_seen_, may_hold_lock)) return backoff_.resume(monotonic_time());
    calls_seen_ = this_rank.calls_begun();
    backoff_.restart();
}

void Waiter::note_unseen_call(Nanos length) {
    constexpr Nanos noticeable = 250ms;
    if (length > noticeable && thread_cpu_time() > length / 4) this_rank.slot().spun_unseen = true;
}

}  // namespace iolaus::preload
