// Intel MPI shows its polls only by calling sched_yield, and does so only if told before MPI_Init.
#pragma once

#include <array>
#include <cstddef>

namespace iolaus::preload {

struct Variable {
    const char* name;
    const char* value;
};

/// A user who sets one of these has decided how Intel MPI waits. Our spin count would slow a job severely
/// beside I_MPI_THREAD_YIELD=3.
inline constexpr std::array<const char*, 2> intel_wait_switches = {"I_MPI_THREAD_YIELD", "I_MPI_WAIT_MODE"};
inline constexpr std::array<Variable, 3> intel_yield_variables = {
    {{"I_MPI_THREAD_YIELD", "2"}, {"I_MPI_SPIN_COUNT", "1"}, {"I_MPI_COLL_SHM_PROGRESS_SPIN_COUNT", "8"}}};

/// Sets those variables while it lives, if the MPI library is Intel's and nobody has decided how it waits.
///
/// A job that is only measured must be able to change its wait mode later. Setting them here, where sched_yield
/// is sure to be intercepted, leaves static binaries and the rank's children as they were.
class IntelYieldSetting {
public:
    IntelYieldSetting();
    ~IntelYieldSetting();
    IntelYieldSetting(const IntelYieldSetting&) = delete;
    IntelYieldSetting& operator=(const IntelYieldSetting&) = delete;

    bool is_applied() const { return count_ > 0; }

private:
    std::array<const char*, intel_yield_variables.size()> added_{};
    std::size_t count_ = 0;
};

}  // namespace iolaus::preload
