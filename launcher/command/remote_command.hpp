// --host and --batch-job: running this same command on one of the job's hosts, through ssh or srun.
#pragma once

#include <string>
#include <vector>

namespace iolaus::insight {

/// The hidden option that tells the command on the other host to look for the job there.
constexpr const char* remote_end_option = "--remote-end";

struct RemoteCommand {
    std::vector<std::string> arguments;  ///< ours, after the program's name
    bool needs_terminal = false;
};

// These replace this process, or throw Error.
[[noreturn]] void run_on_host(const std::string& host, const RemoteCommand& command);
[[noreturn]] void run_in_batch_job(const std::string& id, RemoteCommand command);

}  // namespace iolaus::insight
