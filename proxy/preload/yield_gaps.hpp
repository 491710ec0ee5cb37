// Finds progress that a library does not report, such as serving a one-sided call through shared memory.
//
// MPICH 5 yields after every empty poll, but for the first few after any progress. So where a library has been
// seen to yield that regularly, several polls of one queue with no yield between them follow some progress.
#pragma once

namespace iolaus::preload {

class YieldGaps {
public:
    void yielded() {
        if (regular_yields_ < enough_yields) regular_yields_ = polls_ <= 1 ? regular_yields_ + 1 : 0;
        polls_ = 0;
    }

    /// Counts an empty poll. Returns true once for each gap.
    bool polled(const void* queue) {
        if (polls_ == 0) queue_ = queue;
        if (queue != queue_ || polls_ == polls_in_gap) return false;
        return ++polls_ == polls_in_gap && regular_yields_ == enough_yields;
    }

private:
    static constexpr int enough_yields = 32;
    /// The proxy sets MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT to this.
    static constexpr int polls_in_gap = 4;

    const void* queue_ = nullptr;  ///< the first that was polled since the last yield
    int polls_ = 0;
    int regular_yields_ = 0;
};

}  // namespace iolaus::preload
