#include "base/spawn.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>

#include "base/process_table.hpp"

namespace iolaus {
namespace {

int wait_for(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

TEST(Spawner, ChildrenExecuteOnlyWhenTheirBarrierIsClosed) {
    const std::string program = testing::TempDir() + "late-" + std::to_string(getpid());
    Spawner spawner;
    std::optional<Pipe> barrier = make_pipe();
    const SpawnSpec spec{
        .program = program, .arguments = {"true"}, .waits_until_running = false, .barrier = &*barrier};
    const std::array children = {spawner.spawn(spec), spawner.spawn(spec)};
    std::filesystem::create_symlink("/bin/true", program);
    barrier.reset();
    for (const pid_t child : children) EXPECT_EQ(wait_for(child), 0);
    std::filesystem::remove(program);
}

TEST(ProcessTable, FindsOurChildrenInEitherScope) {
    const pid_t child = Spawner().spawn({.program = "/bin/sleep", .arguments = {"sleep", "99"}});
    for (const auto scope : {ProcessTable::Scope::all, ProcessTable::Scope::own_children}) {
        std::vector<std::pair<pid_t, pid_t>> found;
        for (const Process& one : ProcessTable::read(scope).children(getpid()))
            found.emplace_back(one.pid, one.group);
        EXPECT_EQ(found, (std::vector{std::pair(child, child)}));
    }
    kill(child, SIGKILL);
    wait_for(child);
}

}  // namespace
}  // namespace iolaus
