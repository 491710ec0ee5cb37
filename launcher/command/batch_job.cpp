#include "launcher/command/batch_job.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/command_output.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/spawn.hpp"
#include "base/text.hpp"
#include "launcher/hosts/host_pattern.hpp"
#include "tree/control/address.hpp"
#include "tree/start/pbs_site.hpp"

namespace iolaus::insight {
namespace {

std::optional<std::string> find_in_path(const std::string& program) {
    try {
        return find_program(program, Environment::of_this_process().get("PATH").value_or(""));
    } catch (const Error&) {
        return std::nullopt;
    }
}

/// Returns stdout and stderr together.
std::string ask_scheduler(const std::vector<std::string>& command) {
    constexpr std::chrono::seconds timeout(60);
    const auto output = command_output(command, timeout, {.includes_stderr = true});
    if (!output)
        fail("{} could not run, or gave no answer in {} s; try --host NAME", command[0], timeout.count());
    return *output;
}

/// A batch script runs on one of the job's hosts. Under salloc, Slurm names the host where that was typed
/// instead.
std::string choose_host(std::string_view script_host, std::string_view host_list) {
    std::string first;
    for (std::string_view item; !(item = planning::take_list_item(host_list)).empty();) {
        const std::vector<std::string> names = planning::HostPattern(item).names();
        if (std::find(names.begin(), names.end(), script_host) != names.end()) return std::string(script_host);
        if (first.empty()) first = names.front();
    }
    return first;
}

std::string checked_host(std::string name, const std::string& id) {
    if (name.empty() || name.starts_with('-'))
        fail("the scheduler names no host of batch job {}; try --host NAME", id);
    return name;
}

std::string list_slurm_job(const std::string& squeue, const std::string& id) {
    // The user's SQUEUE_ variables could filter the job out.
    for (const auto& [name, value] : Environment::of_this_process()) {
        if (name.starts_with("SQUEUE_")) unsetenv(std::string(name).c_str());
    }
    return ask_scheduler({squeue, "--noheader", "--format=%A %i %T %U %B %N", "--jobs=" + id});
}

}  // namespace

std::optional<BatchJob> parse_slurm_job(std::string_view listing, const std::string& id) {
    std::vector<std::vector<std::string_view>> jobs;
    for (const std::string_view line : split(listing, '\n')) {
        auto fields = split_words(line);
        if (fields.size() >= 5 && parse_number<std::uint64_t>(fields[0])) jobs.push_back(std::move(fields));
    }
    if (jobs.empty()) return std::nullopt;
    // The id of an array or a heterogeneous job lists all its parts, and is also the id of one of them.
    const auto is_named = [&](const auto& fields) { return fields[0] == id || fields[1] == id; };
    const auto job = std::find_if(jobs.begin(), jobs.end(), is_named);
    if (job == jobs.end()) fail("batch job {} has several parts; name one, such as {}", id, jobs[0][1]);
    const std::vector<std::string_view>& fields = *job;
    if (fields[2] != "RUNNING") fail("batch job {} is {}, not running", id, lower_case(fields[2]));
    return BatchJob{.id = std::string(fields[0]),
                    .first_host = checked_host(choose_host(fields[4], fields.back()), id),
                    .admits_srun = parse_number<uid_t>(fields[3]) == geteuid()};
}

std::optional<BatchJob> parse_pbs_job(std::string_view listing, const std::string& id) {
    const std::string state = start::qstat_value(listing, "job_state");
    if (state.empty()) return std::nullopt;
    if (state == "B") fail("batch job {} is an array; name one of its jobs, with the index in brackets", id);
    const std::string hosts = start::qstat_value(listing, "exec_host");  // "node1/0*2+node2/0*2"
    if (state != "R" || hosts.empty()) fail("batch job {} is in state {}, not running", id, state);
    return BatchJob{.id = control::short_batch_job_id(id),
                    .first_host = checked_host(hosts.substr(0, hosts.find_first_of("/+:")), id)};
}

BatchJob look_up_batch_job(const std::string& id) {
    const auto squeue = find_in_path("squeue");
    const auto qstat = find_in_path("qstat");
    if (!squeue && !qstat) fail("--batch-job needs Slurm's squeue or PBS's qstat in PATH; try --host NAME");
    std::string answer;
    // Only PBS's ids name a server or have brackets.
    if (squeue && (!qstat || id.find_first_of(".[@") == id.npos)) {
        answer = list_slurm_job(*squeue, id);
        if (const auto job = parse_slurm_job(answer, id)) return *job;
    }
    if (qstat) {
        const std::string listing = ask_scheduler({*qstat, "-f", id});
        if (const auto job = parse_pbs_job(listing, id)) return *job;
        answer += listing;
    }
    const std::string_view complaint = split(trim(answer), '\n').front();
    fail("cannot find a running batch job {}{}{}", id, complaint.empty() ? "" : ": ", complaint);
}

}  // namespace iolaus::insight
