// The command line of `iolaus tasks`.
#pragma once

#include "base/event_loop.hpp"
#include "launcher/options/options.hpp"

namespace iolaus::tasks {

struct TaskOptions {
    std::optional<std::string> help;  ///< Print it, and do nothing else.
    std::string file;
    std::string log;
    std::string output_directory;
    bool resumes = false;
    std::uint32_t retries = 0;
    std::optional<std::uint32_t> max_fails;
    std::optional<Duration> timeout;
    std::optional<Duration> kill_after;
    std::vector<std::string> host_words;  ///< mpiexec's options for hosts, as typed
    std::string resume_command;  ///< the same command line with --resume, quoted for a shell
};

/// `arguments` follow the word "tasks". Throws Error.
TaskOptions parse_task_options(const std::vector<std::string>& arguments);

}  // namespace iolaus::tasks
