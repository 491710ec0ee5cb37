#include "launcher/command/remote_command.hpp"

#include <unistd.h>

#include <cstdlib>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "launcher/command/batch_job.hpp"

namespace iolaus::insight {
namespace {

/// Every host has the installation at the same path.
std::vector<std::string> words_for_other_host(const RemoteCommand& command) {
    std::vector<std::string> words = {installed_program("iolaus")};
    for (const std::string& argument : command.arguments) {
        if (argument != "--") words.push_back(argument);  // or the options that we append would not count
    }
    words.emplace_back(remote_end_option);
    return words;
}

[[noreturn]] void execute(std::vector<std::string> words) {
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    execvp(pointers[0], pointers.data());
    fail_errno("cannot run {}", words[0]);
}

[[noreturn]] void run_as_slurm_step(const BatchJob& job, const RemoteCommand& command) {
    // Inside another allocation or step, srun would take these variables for its options.
    for (const auto& [name, value] : Environment::of_this_process()) {
        const bool finds_slurm =
            name.starts_with("SLURM_CONF") || name == "SLURM_CLUSTERS" || name == "SLURM_JWT";
        if ((name.starts_with("SLURM_") || name.starts_with("SRUN_")) && !finds_slurm)
            unsetenv(std::string(name).c_str());
    }
    // The step asks for no resources of its own, so that it starts although the job's steps hold them all.
    std::vector<std::string> words = {"srun",      "--jobid=" + job.id, "--nodelist=" + job.first_host,
                                      "--nodes=1", "--ntasks=1",        "--overlap",
                                      "--mem=0",   "--gres=none",       "--mpi=none",
                                      "--chdir=/", "--job-name=iolaus", "--immediate=30",
                                      "--quiet"};
    if (command.needs_terminal) {
        words.emplace_back("--pty");
    } else {
        words.insert(words.end(), {"--input=none", "--quit-on-interrupt"});
    }
    for (std::string& word : words_for_other_host(command)) words.push_back(std::move(word));
    execute(std::move(words));
}

}  // namespace

void run_on_host(const std::string& host, const RemoteCommand& command) {
    if (host.empty() || host.starts_with('-')) fail("'{}' is not a host name", host);
    std::vector<std::string> quoted;
    for (const std::string& word : words_for_other_host(command)) quoted.push_back(shell_quote(word));
    execute(
        {"ssh", "-x", command.needs_terminal ? "-t" : "-n", "-o", "LogLevel=ERROR", host, join(quoted, " ")});
}

void run_in_batch_job(const std::string& id, RemoteCommand command) {
    const BatchJob job = look_up_batch_job(id);
    command.arguments.push_back("--batch-job=" + job.id);
    if (job.admits_srun) run_as_slurm_step(job, command);
    run_on_host(job.first_host, command);
}

}  // namespace iolaus::insight
