#include "base/process_stat.hpp"

#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace iolaus {
namespace {

TEST(ProcessStat, DescribesARunningProcess) {
    const auto stat = read_process_stat(getpid());
    ASSERT_TRUE(stat);
    EXPECT_EQ(stat->parent, getppid());
    EXPECT_EQ(stat->group, getpgrp());
    EXPECT_GT(stat->rss_bytes, 0U);
    EXPECT_TRUE(stat->has_executed());
    EXPECT_FALSE(stat->is_exiting());
    EXPECT_FALSE(stat->is_zombie());
}

TEST(ProcessStat, DescribesAnExitedProcessWithAnAwkwardName) {
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_NAME, "a) R 1 (\nb");
        _exit(3);
    }
    siginfo_t unused{};
    ASSERT_EQ(waitid(P_PID, child, &unused, WEXITED | WNOWAIT), 0);
    const auto stat = read_process_stat(child);
    ASSERT_TRUE(stat);
    EXPECT_EQ(stat->name, "a) R 1 (\nb");
    EXPECT_FALSE(stat->has_executed());
    EXPECT_TRUE(stat->is_exiting());
    EXPECT_TRUE(stat->is_zombie());
    EXPECT_EQ(WEXITSTATUS(stat->exit_code), 3);
    waitpid(child, nullptr, 0);
    EXPECT_FALSE(read_process_stat(child));
}

TEST(ProcessStat, RefusesATruncatedText) {
    EXPECT_FALSE(ProcessStat::parse("12 (a) R 1 1"));
}

}  // namespace
}  // namespace iolaus
