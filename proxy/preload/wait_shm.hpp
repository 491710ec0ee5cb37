// The memory that a proxy shares with the ranks of one job: a file that holds a WaitShm, then a RankSlot for
// each rank. All zeros is its initial state.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "proxy/preload/mpi_calls.hpp"

namespace iolaus::preload {

constexpr const char* library_name = "libiolaus-wait.so";
constexpr const char* shm_variable = "IOLAUS_WAIT_SHM";  ///< the file's path
constexpr const char* slot_variable = "IOLAUS_WAIT_SLOT";  ///< the rank's index in it

constexpr std::size_t cache_line = 64;

enum class Mode : std::uint8_t {
    native,  ///< as the rank would wait without the library
    spin,
    yield,
    sleep,
};

/// A counter with one writer, which therefore needs no locked instruction.
class Counter {
public:
    void add(std::uint64_t amount = 1) { value_.store(get() + amount, std::memory_order_relaxed); }
    std::uint64_t get() const { return value_.load(std::memory_order_relaxed); }

private:
    std::atomic<std::uint64_t> value_ = 0;
};

/// What one thread is doing in MPI. The thread writes it on every call, and the proxy samples it.
struct alignas(cache_line) ThreadSlot {
    std::atomic<std::int32_t> thread_id = 0;
    std::atomic<MpiCall> call = MpiCall::none;  ///< the outermost one
    std::atomic<MpiCall> last_failed_test = MpiCall::none;
    Counter advances;  ///< grows when a call other than a test begins or ends, and when a test succeeds
    Counter failed_tests;
    Counter collectives;  ///< begun, on any communicator
    Counter network_events;  ///< polls of UCX or libfabric that found something
    Counter napped_nanoseconds;
};
static_assert(sizeof(ThreadSlot) == cache_line);

struct RankSlot {
    /// Further threads share the last slot.
    static constexpr std::uint32_t most_threads = 63;

    std::atomic<Mode> mode = Mode::native;  ///< set by the proxy, and by the rank's MPI_Pcontrol
    bool keeps_yields = false;  ///< set by the proxy if the user asked the MPI library to yield

    // The rank sets the rest.
    std::atomic<bool> attached = false;  ///< MPI is being initialised through the library
    std::atomic<bool> is_python = false;
    std::atomic<bool> saw_poll = false;
    std::atomic<bool> spun_unseen = false;  ///< a call used much CPU time before any poll was seen
    // Nanoseconds of CLOCK_MONOTONIC, for the rank's first MPI_Init; 0 until then.
    std::atomic<std::int64_t> init_began = 0;
    std::atomic<std::int64_t> init_returned = 0;
    std::atomic<std::uint32_t> threads_used = 0;
    std::array<ThreadSlot, most_threads> threads;
};

struct WaitShm {
    bool oversubscribed = false;
    /// Ranks nap on this futex. Each wake-up writes it, so it has cache lines of its own.
    alignas(2 * cache_line) std::atomic<std::uint32_t> futex = 0;

    static constexpr std::size_t size_for(std::size_t slots) {
        return sizeof(WaitShm) + slots * sizeof(RankSlot);
    }
    RankSlot& slot(std::size_t index) { return reinterpret_cast<RankSlot*>(this + 1)[index]; }
};

}  // namespace iolaus::preload
