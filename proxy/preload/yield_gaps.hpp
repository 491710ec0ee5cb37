// Finds progress that a library does not report, such as serving a one-sided call through shared memory.
//
// MPICH 5 yields after every empty poll, but for the first few after any progress. Some of its loops yield once
// more after each poll. So where a library has been seen to yield regularly, a drop in its yields that lasts
// for several polls follows some progress.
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
        const int before = std::exchange(last_yields_, yields);
        if (regular_polls_ < enough_polls) {
            regular_polls_ = yields > 0 ? regular_polls_ + 1 : 0;
            return false;
        }
        if (yields != before) polls_to_gap_ = yields < before ? polls_in_gap : 0;
        return polls_to_gap_ > 0 && --polls_to_gap_ == 0;
    }

    /// The library has not yielded since the last gap began. In a blocking call, its progress goes on.
    bool gap_lasts() const {
        return regular_polls_ == enough_polls && polls_to_gap_ == 0 && last_yields_ == 0 && yields_ == 0;
    }

private:
    static constexpr int most_yields = 16;
    static constexpr int enough_polls = 32;
    /// One less than MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT, as the proxy sets it.
    static constexpr int polls_in_gap = 3;

    const void* queue_ = nullptr;  ///< the first that was polled since the last yield
    int yields_ = 0;  ///< since that queue's last poll
    int last_yields_ = 0;
    int regular_polls_ = 0;  ///< in a row, each after a yield
    int polls_to_gap_ = 0;  ///< how many more must follow a drop for it to count; 0 if there is no drop
};

}  // namespace iolaus::preload
