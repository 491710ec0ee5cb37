#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tree/control/address.hpp"

namespace iolaus::control {
namespace {

std::string table_line(std::string_view name, std::string_view flags = "00010000") {
    return fmt::format("0000: 00000002 00000000 {} 0001 01 77 @{}\n", flags, name);
}

TEST(ControlAddress, OnlyListeningSocketsWithOurNamesAreFound) {
    const auto found =
        Address::find_all(table_line("iolaus/7/42/ab") + table_line("iolaus/7/43/ab", "00000000") +
                          table_line("iolaus/7/") + table_line("iolaus/7/x/ab") + table_line("other/7/44/ab"));
    ASSERT_EQ(found.size(), 1);
    EXPECT_EQ(found[0].user, 7);
    EXPECT_EQ(found[0].launch.pid, 42);
    EXPECT_FALSE(found[0].is_proxy);
}

TEST(ControlAddress, AProxysNameIdentifiesItsLaunch) {
    const LaunchId launch{.pid = 42, .token = "ab", .batch_job = short_batch_job_id("17[3].server.example")};
    const auto found = Address::find_all(table_line(Address::for_proxy(launch).name));
    ASSERT_EQ(found.size(), 1);
    EXPECT_TRUE(found[0].is_proxy);
    EXPECT_EQ(found[0].launch.fields(), std::tuple(42, "ab", "17[3]"));
    EXPECT_NE(found[0].name, Address::for_proxy(launch).name);
}

}  // namespace
}  // namespace iolaus::control
