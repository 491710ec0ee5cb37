// Decides from two readings of a rank whether it did anything between them that rules out a hang.
//
// A false alarm would end a healthy job, so anything uncertain counts as activity.
#pragma once

#include <optional>

#include "proxy/insight/mpi_meter.hpp"
#include "proxy/insight/proc_files.hpp"

namespace iolaus::insight {

enum class Activity {
    active,  ///< it communicated, computed, did I/O or waited for its output to be read
    idle,  ///< outside MPI, and did none of that
    stopped,  ///< by a signal
    waiting,  ///< inside MPI or in a loop of failing tests, and did none of that
};

/// A rank with its descendants at one moment. All counts are from its start.
struct ActivityReading {
    std::vector<MpiThread> mpi_threads;
    std::vector<ProcessReading> family;
    double output_paused = 0;
    bool is_python = false;
};

class ActivityMeter {
public:
    /// Whether communication has advanced since the last call. If so, there is no need to read /proc.
    bool has_communicated(const std::vector<MpiThread>& threads);
    /// Compares `now` with the reading of `elapsed` seconds ago. Without one, the rank counts as active.
    Activity observe(double elapsed, ActivityReading now);
    /// Call this in place of observe() when a reading is left out.
    void skip_reading() { before_.reset(); }

    /// The call in which the rank was last seen waiting, since it last communicated.
    preload::MpiCall awaited_call() const { return awaited_call_; }

private:
    std::uint64_t advances_ = 0;
    std::uint64_t network_events_ = 0;
    std::optional<ActivityReading> before_;
    preload::MpiCall awaited_call_ = preload::MpiCall::none;
};

}  // namespace iolaus::insight
