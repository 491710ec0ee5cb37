// Finds progress that a library does not report, such as serving a one-sided call through shared memory.
//
// MPICH 5 yields after every empty poll, but for the first few after any progress. Some of its loops
// yield once more after each poll. So several polls with fewer yields than usual follow some progress.
#pragma once

#include <algorithm>
#include <utility>

namespace iolaus::preload {

class YieldGaps {
public:
    void yielded() { yields_ = std::min(yields_ + 1, most_yields); }

    /// Counts an empty poll. Returns true once for each gap.
    bool polled(const void* queue) {
        if (yields_ > 0) queue_ = queue;
        if (queue != queue_) return false;
        const int yields = std::exchange(yields_, 0);
        learn(yields);
        polls_short_ = yields < usual_yields_ ? std::min(polls_short_ + 1, polls_in_gap + 1) : 0;
        return polls_short_ == polls_in_gap;
    }

private:
    static constexpr int most_yields = 16;
    static constexpr int enough_polls = 32;
    /// One less than MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT, as the proxy sets it.
    static constexpr int polls_in_gap = 3;

    void learn(int yields) {
        const bool is_same = std::exchange(last_yields_, yields) == yields;
        polls_alike_ = is_same ? std::min(polls_alike_ + 1, enough_polls) : 0;
        if (polls_alike_ == enough_polls && yields > 0) usual_yields_ = yields;
    }

    const void* queue_ = nullptr;  ///< the first that was polled since the last yield
    int yields_ = 0;  ///< since that queue's last poll
    int last_yields_ = 0;
    int polls_alike_ = 0;
    int usual_yields_ = 0;  ///< between two polls; 0 until the library has yielded regularly
    int polls_short_ = 0;  ///< in a row, with fewer yields than usual
};

}  // namespace iolaus::preload
