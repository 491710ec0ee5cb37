// What the threads of one MPI process share: its seat on the board, and the bell that ends their naps.
#pragma once

#include "proxy/preload/backoff.hpp"
#include "proxy/preload/wait_shm.hpp"

namespace iolaus::preload {

Nanos monotonic_time();
/// Cheaper, and good to some milliseconds.
Nanos coarse_time();
Nanos thread_cpu_time();
/// The real sched_yield.
int yield_core();

class Rank {
public:
    /// Takes the seat that the environment names. Until then, or with none, the library changes nothing.
    void attach();
    void set_threaded(bool threaded) { threaded_.store(threaded, std::memory_order_relaxed); }

    bool is_attached() const { return shm_.load(std::memory_order_acquire) != nullptr; }
    Mode mode() const { return shm().mode.load(std::memory_order_relaxed); }
    bool oversubscribed() const { return shm().oversubscribed; }
    RankSlot& slot() const { return *slot_; }
    /// The most that a loop with nothing else to do spends between two MPI calls.
    Nanos bare_loop() const { return bare_loop_; }

    /// Several threads may be inside MPI at once, and then announce themselves with enter() and leave().
    bool threaded() const { return threaded_.load(std::memory_order_relaxed); }
    void enter(bool blocking);
    void leave() { threads_inside_.fetch_sub(1, std::memory_order_relaxed); }
    /// How many blocking calls were announced.
    unsigned calls_begun() const { return calls_begun_.load(std::memory_order_relaxed); }

    /// One thread may be polling for all, so none naps once another has begun a call since `calls_seen`.
    /// One that may hold the MPI library's lock naps only while it is alone. False where it must stay awake.
    bool nap(Nanos length, unsigned calls_seen, bool may_hold_lock);
    /// Ends the naps of all the job's ranks on this host.
    void wake_neighbours();

private:
    WaitShm& shm() const { return *shm_.load(std::memory_order_relaxed); }
    void futex_wait(std::uint32_t last_seen, Nanos length);
    void futex_wake(std::uint32_t futex_bits);

    std::atomic<WaitShm*> shm_ = nullptr;
    RankSlot* slot_ = nullptr;
    std::uint32_t futex_bit_ = 0;  ///< the bit of the bell that this rank listens to
    Nanos bare_loop_{};
    std::atomic<bool> threaded_ = false;
    std::atomic<unsigned> calls_begun_ = 0;
    std::atomic<int> nappers_ = 0;
    std::atomic<int> nappers_with_lock_ = 0;
    std::atomic<int> threads_inside_ = 0;
};

inline constinit Rank this_rank;

}  // namespace iolaus::preload
