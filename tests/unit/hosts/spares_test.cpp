#include "launcher/hosts/spares.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "launcher/restarts.hpp"

namespace iolaus::planning {
namespace {

/// "HOSTxCOUNT ..." after host 1 is lost, or "none".
std::string after_losing_host_1(const std::vector<SlotRun>& order, std::vector<SlotRun> listed) {
    const auto moved =
        move_to_spares(order, {.listed = std::move(listed)}, [](HostIndex host) { return host == 1; });
    if (!moved) return "none";
    std::string text;
    for (const SlotRun& run : *moved) text += fmt::format("{}x{} ", run.host, run.count);
    return text;
}

TEST(Spares, AnIdleHostComesBeforeOneThatHasRanks) {
    EXPECT_EQ(after_losing_host_1({{1, 2}, {2, 1}}, {{1, 2}, {2, 4}, {3, 2}}), "3x2 2x1 ");
}

TEST(Spares, RanksAreSplitOverSmallerSparesAndKeepTheirNumbers) {
    EXPECT_EQ(after_losing_host_1({{1, 2}, {2, 2}, {1, 1}}, {{1, 3}, {2, 3}, {3, 1}, {4, 1}}),
              "3x1 4x1 2x2 2x1 ");
}

TEST(Spares, NoHostIsFilledBeyondItsSlots) {
    EXPECT_EQ(after_losing_host_1({{1, 2}, {2, 3}}, {{1, 4}, {2, 2}, {3, 1}}), "none");
}

TEST(RestartPause, BeginsWithTheSecondQuickFailureAndIsCapped) {
    EXPECT_EQ(restart_pause(1), Duration::zero());
    EXPECT_EQ(restart_pause(3), std::chrono::seconds(1));
    EXPECT_EQ(restart_pause(1000), std::chrono::seconds(32));
}

}  // namespace
}  // namespace iolaus::planning
