// Turns a task and its slot into a job of one rank, which is a shell.
#pragma once

#include "launcher/pool/pool.hpp"
#include "launcher/tasks/task_options.hpp"
#include "launcher/tasks/task_queue.hpp"

namespace iolaus::tasks {

/// What is known before the pool starts.
struct TaskSetup {
    std::vector<std::string> shell;  ///< the words that come before the command
    std::string output_directory;  ///< absolute
    /// The lines on which earlier runs succeeded. Their files of output are kept, whatever is there now.
    LineSet lines_with_results;
    std::uint32_t run = 1;  ///< counting the runs in the log
};

/// Finds the shell, and makes the directory for output. Throws Error.
TaskSetup set_up_tasks(const TaskOptions& options, const Environment& environment, const LogHistory& history);

class TaskPlanner {
public:
    TaskPlanner(pool::Pool& pool, TaskSetup setup, std::optional<Duration> kill_after);

    JobPlan plan(const QueuedTask& queued, pool::LeaseId lease, const pool::Share& slot);

private:
    pool::Pool& pool_;
    TaskSetup setup_;
    JobPlan common_;
};

}  // namespace iolaus::tasks
