// Distinguishes waiting from working by the time between a thread's polls, and chooses how long it sleeps.
//
// Not all progress is reported: most libraries do not show that they copy through shared memory, and a program
// may compute between its tests. But work takes time, so a poll that comes late counts as work.
#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

namespace iolaus::preload {

using Nanos = std::chrono::nanoseconds;
using namespace std::chrono_literals;

/// Measures the least time that a round of empty polls takes. Single polls vary, since a library may
/// alternate between cheap and costly sources.
class PollRound {
public:
    void add(Nanos poll) {
        length_ += poll;
        if (++polls_ < polls_in_round) return;
        quickest_ = std::min(quickest_, std::exchange(length_, 0ns));
        polls_ = 0;
    }
    Nanos quickest() const { return quickest_; }

private:
    static constexpr int polls_in_round = 8;
    int polls_ = 0;
    Nanos length_{};
    Nanos quickest_ = 100us;
};

class Backoff {
public:
    /// A wait spins for this long before the thread first sleeps.
    static constexpr Nanos timeout = 1ms;
    /// Each nap (a short sleep) is this fraction of the wait so far, which bounds the delay that it adds.
    static constexpr int nap_divisor = 24;
    /// A rank should be awake within 5 ms, and the scheduler needs some of that.
    static constexpr Nanos longest_nap = 4ms;
    /// Reading the clock would slow the shortest waits, so this many polls go untimed.
    static constexpr int untimed_polls = 32;
    /// Polls between naps, since libraries look at their slower sources only every few polls.
    static constexpr int polls_in_burst = 12;

    void restart() {
        polls_ = 0;
        waited_ = {};
    }

    /// Counts an empty poll. Returns true if it must also be passed to observe().
    bool count() {
        if (timed()) return true;
        ++polls_;
        return false;
    }
    bool timed() const { return polls_ >= untimed_polls; }

    /// Records an empty poll that ended at `now`. In a loop of tests, `away` is the time spent outside MPI
    /// before it, and more than `bare_loop` of that counts as work.
    void observe(Nanos now, Nanos away = {}, Nanos bare_loop = {}) {
        const Nanos gap = now - std::exchange(last_poll_, now);
        if (polls_ == untimed_polls) {  // the first to be timed has no gap
            ++polls_;
            burst_ = {};
            return;
        }
        round_.add(gap);
        const bool cold = burst_.cold_polls > 0;
        if (cold) --burst_.cold_polls;
        const Nanos program_work = away - bare_loop * (cold ? cold_slowdown : 1);
        const Nanos library_work = gap - away - round_.quickest() - (cold ? cold_jitter : warm_jitter);
        if (program_work > 0ns) {
            return note_work(program_work, away > bare_loop * cold_slowdown && computes_again());
        }
        if (library_work > 0ns) return note_work(library_work, /*likely=*/false);
        waited_ += gap;
        burst_.idle_time += gap;
        burst_.idle_polls = std::min(burst_.idle_polls + 1, polls_in_burst);
    }

    /// The thread has the core again, after a nap or a yield.
    void resume(Nanos now) {
        if (polls_ <= untimed_polls) return;
        waited_ += now - std::exchange(last_poll_, now);
        burst_ = {.cold_polls = polls_until_warm};
        naps_since_computing_ = std::min(naps_since_computing_ + 1, naps_between_interrupts);
    }

    /// A whole burst of polls has shown no sign of work.
    bool idle() const {
        const int enough = burst_.idle_time >= costly_burst ? polls_until_warm + 2 : polls_in_burst;
        return polls_ > untimed_polls && burst_.idle_polls >= enough;
    }
    /// It has held the core for a while, and the rank that it waits for may be queued behind it.
    bool should_yield() const { return burst_.idle_time >= longest_hold; }
    bool may_nap() const { return waited_ >= timeout; }
    bool naps_are_longest() const { return waited_ >= longest_nap * nap_divisor; }
    Nanos nap() const { return std::min(waited_ / nap_divisor, longest_nap); }

private:
    /// The polls since the thread last gave up the core.
    struct Burst {
        int cold_polls = 0;  ///< polls to come that may be slow only because caches are cold
        int late_polls = 0;
        int idle_polls = 0;  ///< in a row
        Nanos idle_time{};
    };

    static constexpr Nanos longest_hold = 50us;
    static constexpr int polls_until_warm = 3;
    static constexpr int cold_slowdown = 10;
    static constexpr Nanos warm_jitter = 1500ns;
    static constexpr Nanos cold_jitter = 40us;
    /// Where each poll is a system call, a burst is cut short.
    static constexpr Nanos costly_burst = 10us;
    /// An interrupt or a library's periodic task delays a poll or two; real work delays more.
    static constexpr int late_polls_by_chance = 2;
    static constexpr int naps_between_interrupts = 16;
    static constexpr Nanos longest_interruption = 150us;
    /// A thread that works for more than one part in so many never starts to nap.
    static constexpr int weight_of_work = 16;
    /// Once a thread naps, each sign of work divides its naps by this.
    static constexpr int nap_shrinkage = 4;

    /// Called after a long gap between tests. Returns false if it is so rare that it may be an interrupt.
    bool computes_again() { return std::exchange(naps_since_computing_, 0) < naps_between_interrupts; }

    /// Once a thread naps, a sign of work counts only if it is `likely` or repeated.
    void note_work(Nanos work, bool likely) {
        burst_.idle_polls = 0;
        burst_.idle_time = {};
        if (!may_nap()) {
            waited_ -= work * weight_of_work;
        } else if (likely || ++burst_.late_polls > late_polls_by_chance) {
            waited_ = std::min(waited_, longest_nap * nap_divisor) / nap_shrinkage;
        }
        if (waited_ <= 0ns || work > longest_interruption) restart();
    }

    int polls_ = 0;  ///< of this wait; it stops counting once they are timed
    int naps_since_computing_ = 0;
    Burst burst_;
    Nanos waited_{};
    Nanos last_poll_{};
    PollRound round_;
};

}  // namespace iolaus::preload
