#include "launcher/command/batch_job.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <memory>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/spawn.hpp"
#include "base/text.hpp"
#include "launcher/hosts/host_pattern.hpp"
#include "tree/control/address.hpp"

namespace iolaus::insight {
namespace {

bool is_installed(const std::string& program) {
    try {
        find_program(program, Environment::of_this_process().get("PATH").value_or(""));
        return true;
    } catch (const Error&) {
        return false;
    }
}

/// The start of what a shell command prints. Its complaints go to our stderr.
std::string output_of(const std::string& command) {
    // NOLINTNEXTLINE(cert-env33-c): the callers quote the one word that comes from the user
    const std::unique_ptr<FILE, int (*)(FILE*)> pipe(popen(command.c_str(), "re"), pclose);
    if (!pipe) fail_errno("cannot run {}", command);
    std::string text(1 << 20, '\0');
    text.resize(std::fread(text.data(), 1, text.size(), pipe.get()));
    return text;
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

std::optional<BatchJob> ask_slurm(const std::string& id) {
    // The user's SQUEUE_ variables could filter the job out.
    for (const auto& [name, value] : Environment::of_this_process()) {
        if (name.starts_with("SQUEUE_")) unsetenv(name.c_str());
    }
    const std::string listing =
        output_of("squeue --noheader --format='%A %i %T %U %B %N' --jobs=" + shell_quote(id));
    std::vector<std::vector<std::string_view>> jobs;
    for (const std::string_view line : split(listing, '\n')) {
        if (auto fields = split_words(line); fields.size() >= 5) jobs.push_back(std::move(fields));
    }
    if (jobs.empty()) return std::nullopt;
    // The id of an array or a heterogeneous job lists all its parts, and is also the id of one of them.
    const auto is_named = [&](const auto& fields) { return fields[0] == id || fields[1] == id; };
    const auto job = std::find_if(jobs.begin(), jobs.end(), is_named);
    if (job == jobs.end()) fail("batch job {} has several parts; name one, such as {}", id, jobs[0][1]);
    const std::vector<std::string_view>& fields = *job;
    if (fields[2] != "RUNNING") fail("batch job {} is {}, not running", id, lower_case(fields[2]));
    return BatchJob{.id = std::string(fields[0]),
                    .first_host = choose_host(fields[4], fields.back()),
                    .admits_srun = parse_number<uid_t>(fields[3]) == geteuid()};
}

/// qstat -f prints "    NAME = VALUE", and continues a long value on lines that begin with a tab.
std::string pbs_attribute(std::string_view listing, std::string_view name) {
    const std::string label = fmt::format("\n    {} = ", name);
    const std::size_t start = listing.find(label);
    if (start == listing.npos) return "";
    std::string value;
    for (const std::string_view line : split(listing.substr(start + label.size()), '\n')) {
        if (!value.empty() && !line.starts_with('\t')) break;
        value += trim(line);
    }
    return value;
}

std::optional<BatchJob> ask_pbs(const std::string& id) {
    const std::string listing = output_of("qstat -f " + shell_quote(id));
    const std::string state = pbs_attribute(listing, "job_state");
    if (state.empty()) return std::nullopt;
    if (state == "B") fail("batch job {} is an array; name one of its jobs, with the index in brackets", id);
    const std::string hosts = pbs_attribute(listing, "exec_host");  // "node1/0*2+node2/0*2"
    if (state != "R" || hosts.empty()) fail("batch job {} is in state {}, not running", id, state);
    return BatchJob{.id = control::short_batch_job_id(id),
                    .first_host = hosts.substr(0, hosts.find_first_of("/+:"))};
}

}  // namespace

BatchJob look_up_batch_job(const std::string& id) {
    const bool has_slurm = is_installed("squeue");
    const bool has_pbs = is_installed("qstat");
    if (!has_slurm && !has_pbs)
        fail("--batch-job needs Slurm's squeue or PBS's qstat in PATH; try --host NAME");
    // Only PBS's ids name a server or have brackets.
    const bool may_be_slurms = id.find_first_of(".[@") == id.npos;
    std::optional<BatchJob> job;
    if (has_slurm && may_be_slurms) job = ask_slurm(id);
    if (has_pbs && !job) job = ask_pbs(id);
    if (!job) fail("the scheduler knows no running batch job {}", id);
    return *job;
}

}  // namespace iolaus::insight
