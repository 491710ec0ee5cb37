#include "base/temporary_variable.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

#include "base/environment.hpp"

namespace iolaus {
namespace {

TEST(TemporaryVariable, IsSeenByLibrariesButNotByChildren) {
    {
        const TemporaryVariable variable("IOLAUS_TEST_TEMPORARY=1");
        EXPECT_STREQ(std::getenv("IOLAUS_TEST_TEMPORARY"), "1");
        EXPECT_FALSE(Environment::of_this_process().has("IOLAUS_TEST_TEMPORARY"));
    }
    EXPECT_EQ(std::getenv("IOLAUS_TEST_TEMPORARY"), nullptr);
}

TEST(TemporaryVariable, KeepsTheUsersValue) {
    setenv("IOLAUS_TEST_TEMPORARY", "mine", 1);
    {
        const TemporaryVariable variable("IOLAUS_TEST_TEMPORARY=1");
        EXPECT_STREQ(std::getenv("IOLAUS_TEST_TEMPORARY"), "mine");
    }
    EXPECT_STREQ(std::getenv("IOLAUS_TEST_TEMPORARY"), "mine");
    unsetenv("IOLAUS_TEST_TEMPORARY");
}

}  // namespace
}  // namespace iolaus
