// The memory that a proxy shares with the ranks of one job: a file that holds a WaitShm, then a RankSlot for
// each.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace iolaus::preload {

constexpr const char* library_name = "libiolaus-wait.so";
constexpr const char* shm_variable = "IOLAUS_WAIT_BOARD";  ///< the file's path
constexpr const char* slot_variable = "IOLAUS_WAIT_SEAT";  ///< the rank's index in it

enum class Mode : std::uint8_t { spin, yield, sleep };

struct RankSlot {
    // From the proxy.
    bool keeps_yields = false;  ///< the user, not we, asked the MPI library to yield
    // From the rank.
    std::atomic<bool> arrived = false;  ///< MPI is being initialised through the library
    std::atomic<bool> saw_poll = false;
    std::atomic<bool> spun_unseen = false;  ///< a call burnt much CPU time before any poll was seen
};

struct WaitShm {
    std::atomic<Mode> mode = Mode::spin;
    bool oversubscribed = false;
    /// The futex on which ranks nap. It has its own cache line, as every poll reads the mode.
    alignas(128) std::atomic<std::uint32_t> futex = 0;

    static constexpr std::size_t size_for(std::size_t slots) {
        return sizeof(WaitShm) + slots * sizeof(RankSlot);
    }
    RankSlot& slot(std::size_t index) { return reinterpret_cast<RankSlot*>(this + 1)[index]; }
};

}  // namespace iolaus::preload
