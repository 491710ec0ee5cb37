#include "proxy/preload/yield_gaps.hpp"

#include <gtest/gtest.h>

#include <string_view>

namespace iolaus::preload {
namespace {

/// Plays `pattern` so many times, and counts the gaps. `y` is a yield, and each other letter a poll of its
/// queue.
int gaps_in(YieldGaps& gaps, std::string_view pattern, int times = 100) {
    static constexpr char queues[2] = {};
    int found = 0;
    for (int round = 0; round < times; ++round) {
        for (const char event : pattern) {
            if (event == 'y') {
                gaps.yielded();
            } else if (gaps.polled(&queues[event - 'a'])) {
                ++found;
            }
        }
    }
    return found;
}

TEST(YieldGaps, EachPauseInRegularYieldsIsProgress) {
    YieldGaps gaps;
    EXPECT_EQ(gaps_in(gaps, "ay"), 0);
    EXPECT_EQ(gaps_in(gaps, "aaaaay", 7), 7);
    EXPECT_EQ(gaps_in(gaps, "a"), 1);
}

TEST(YieldGaps, ALibraryThatYieldsTwiceShowsProgressByYieldingOnce) {
    YieldGaps gaps;
    EXPECT_EQ(gaps_in(gaps, "ayy"), 0);
    EXPECT_EQ(gaps_in(gaps, "ayayayayayyayy", 7), 7);
}

TEST(YieldGaps, ALoopThatYieldsOnceShowsProgressAfterOneThatYieldsTwice) {
    YieldGaps gaps;
    gaps_in(gaps, "ayy");
    EXPECT_EQ(gaps_in(gaps, "ay", 8), 1);
    EXPECT_EQ(gaps_in(gaps, "aaaaayay", 7), 7);
}

TEST(YieldGaps, AGapLastsUntilTheNextYield) {
    YieldGaps gaps;
    gaps_in(gaps, "a");
    EXPECT_FALSE(gaps.gap_lasts());
    gaps_in(gaps, "ay");
    gaps_in(gaps, "a");
    EXPECT_TRUE(gaps.gap_lasts());
    gaps_in(gaps, "ya", 1);
    EXPECT_FALSE(gaps.gap_lasts());
}

TEST(YieldGaps, PollsOfOtherQueuesAreNotProgress) {
    YieldGaps gaps;
    EXPECT_EQ(gaps_in(gaps, "abbbbby"), 0);
}

TEST(YieldGaps, ALibraryThatYieldsRarelyShowsNoProgress) {
    YieldGaps gaps;
    EXPECT_EQ(gaps_in(gaps, "a"), 0);
    EXPECT_EQ(gaps_in(gaps, "ayaaaaaay"), 0);
}

}  // namespace
}  // namespace iolaus::preload
