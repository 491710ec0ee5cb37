// What the threads of one MPI process share: its slot in the shared memory, and the futex that ends their naps.
#pragma once

#include "proxy/preload/backoff.hpp"
#include "proxy/preload/wait_shm.hpp"

namespace iolaus::preload {

Nanos monotonic_time();
/// Cheaper, and accurate to a few milliseconds.
Nanos coarse_time();
Nanos thread_cpu_time();
/// The real sched_yield.
int yield_core();

class Rank {
public:
    /// Maps the slot that the environment names. Until then, or if there is none, the library changes nothing.
    void attach();
    void set_threaded(bool threaded) { threaded_.store(threaded, std::memory_order_relaxed); }

    bool is_attached() const { return shm_.load(std::memory_order_acquire) != nullptr; }
    Mode mode() const { return slot_->mode.load(std::memory_order_relaxed); }
    bool pauses() const { return mode() >= Mode::yield; }
    bool oversubscribed() const { return shm().oversubscribed; }
    RankSlot& slot() const { return *slot_; }
    /// Finds a slot for the calling thread. That of a thread that has ended is used again.
    ThreadSlot& claim_thread_slot();
    /// The longest time between two MPI calls of a loop that does nothing else.
    Nanos bare_loop() const { return bare_loop_; }
    /// Whether the MPI library's own sched_yield must reach the kernel, whatever the mode adds to it.
    bool forwards_yields() const {
        return slot_->keeps_yields || (!made_library_yield_ && mode() == Mode::native);
    }
    /// Without this library, the MPI library would not call sched_yield as it polls.
    void set_made_library_yield() { made_library_yield_ = true; }

    /// If several threads may be inside MPI at once, each brackets its calls with enter() and leave().
    bool threaded() const { return threaded_.load(std::memory_order_relaxed); }
    void enter(bool blocking);
    void leave() { threads_inside_.fetch_sub(1, std::memory_order_relaxed); }
    /// How many blocking calls enter() has counted.
    unsigned calls_begun() const { return calls_begun_.load(std::memory_order_relaxed); }

    /// Returns false if the thread must stay awake. That is so if another thread has begun a call since
    /// `calls_seen`, as this one may poll for both; or if it may hold a lock that another thread in MPI needs.
    bool nap(Nanos length, unsigned calls_seen, bool may_hold_lock);
    /// Ends the naps of all the job's ranks on this host.
    void wake_neighbours();

private:
    WaitShm& shm() const { return *shm_.load(std::memory_order_relaxed); }
    void futex_wait(std::uint32_t last_seen, Nanos length);
    void futex_wake(std::uint32_t futex_bits);

    std::atomic<WaitShm*> shm_ = nullptr;
    RankSlot* slot_ = nullptr;
    std::uint32_t futex_bit_ = 0;  ///< this rank's bit in the futex's bitset
    Nanos bare_loop_{};
    bool made_library_yield_ = false;
    std::atomic<bool> threaded_ = false;
    std::atomic<unsigned> calls_begun_ = 0;
    std::atomic<int> nappers_ = 0;
    std::atomic<int> nappers_with_lock_ = 0;
    std::atomic<int> threads_inside_ = 0;
};

inline constinit Rank this_rank;

}  // namespace iolaus::preload
