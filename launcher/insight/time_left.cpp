#include "launcher/insight/time_left.hpp"

#include <array>

#include "base/command_output.hpp"
#include "base/error.hpp"
#include "base/spawn.hpp"
#include "base/text.hpp"
#include "tree/start/pbs_site.hpp"

namespace iolaus::insight {
namespace {

using WholeSeconds = std::chrono::seconds;

constexpr WholeSeconds scheduler_timeout(5);

/// Reads "[[HOURS:]MINUTES:]SECONDS".
TimeLeft parse_clock_duration(std::string_view text) {
    constexpr std::array<std::int64_t, 3> units = {1, 60, 3600};
    std::int64_t total = 0;
    for (const std::int64_t unit : units) {
        const std::size_t separator = text.rfind(':');
        const auto count = parse_number<std::uint32_t>(text.substr(separator + 1));
        if (!count) break;
        total += *count * unit;
        if (separator == text.npos) return std::min(WholeSeconds(total), no_time_limit);
        text = text.substr(0, separator);
    }
    return std::nullopt;
}

/// qstat prints times as ctime() does, in the time zone that it inherits from us.
std::optional<std::time_t> parse_qstat_time(const std::string& text) {
    std::tm parts{};
    parts.tm_isdst = -1;
    if (strptime(text.c_str(), "%a %b %d %H:%M:%S %Y", &parts) == nullptr) return std::nullopt;
    return std::mktime(&parts);
}

/// Empty if the command is missing or fails.
std::string scheduler_output(std::vector<std::string> arguments, const std::string& search_path) {
    try {
        arguments[0] = find_program(arguments[0], search_path);
    } catch (const Error&) {
        return {};
    }
    return command_output(std::move(arguments), scheduler_timeout, {.is_reaped_by_loop = true}).value_or("");
}

}  // namespace

TimeLeft time_left_by_variable(const Environment& environment, std::time_t now) {
    const auto end = parse_number<std::uint32_t>(environment.get("SLURM_JOB_END_TIME").value_or(""));
    if (!end || *end <= now) return std::nullopt;
    return std::min(WholeSeconds(*end - now), no_time_limit);
}

TimeLeft parse_squeue_time_left(std::string_view listing, std::string_view job, std::time_t now) {
    for (const std::string_view line : split(listing, '\n')) {
        const auto words = split_words(line);
        if (words.size() != 2 || words[0] != job) continue;
        if (words[1] == "NONE") return no_time_limit;
        if (const auto end = parse_number<std::uint32_t>(words[1]))
            return std::clamp(WholeSeconds(*end - now), WholeSeconds(0), no_time_limit);
    }
    return std::nullopt;
}

TimeLeft parse_qstat_time_left(std::string_view listing, std::time_t now) {
    if (start::qstat_value(listing, "job_state").empty()) return std::nullopt;
    if (const TimeLeft left = parse_clock_duration(start::qstat_value(listing, "Walltime.Remaining")))
        return left;  // Torque
    const TimeLeft limit = parse_clock_duration(start::qstat_value(listing, "Resource_List.walltime"));
    if (!limit) return no_time_limit;
    // The time used is minutes out of date. The time since the start is exact, unless the job was suspended,
    // and then it errs on the early side.
    const std::optional<std::time_t> start = parse_qstat_time(start::qstat_value(listing, "stime"));
    if (start && WholeSeconds(now - *start) <= *limit) return *limit - WholeSeconds(now - *start);
    const TimeLeft used = parse_clock_duration(start::qstat_value(listing, "resources_used.walltime"));
    return used ? TimeLeft(std::max(*limit - *used, WholeSeconds(0))) : std::nullopt;
}

bool is_in_batch_job(const Environment& environment) {
    return environment.has("SLURM_JOB_ID") || environment.has("SLURM_JOB_END_TIME") ||
           environment.has("PBS_JOBID");
}

TimeLeft ask_time_left(const Environment& environment) {
    const std::string path = environment.get("PATH").value_or("/usr/bin");
    if (const auto job = environment.get("SLURM_JOB_ID")) {
        // The user's SQUEUE_ variables could filter the job out.
        std::vector<std::string> command = {"env"};
        for (const auto& [name, value] : environment) {
            if (name.starts_with("SQUEUE_")) command.push_back("--unset=" + std::string(name));
        }
        command.insert(command.end(),
                       {"SLURM_TIME_FORMAT=%s", "squeue", "--noheader", "--format=%A %e", "--jobs=" + *job});
        const std::string listing = scheduler_output(std::move(command), "/usr/bin:/bin");
        return parse_squeue_time_left(listing, *job, std::time(nullptr));
    }
    if (const auto job = environment.get("PBS_JOBID")) {
        const std::string home = start::pbs_setting(environment, "PBS_EXEC").value_or("/opt/pbs");
        const std::string listing = scheduler_output({"qstat", "-f", *job}, path + ":" + home + "/bin");
        return parse_qstat_time_left(listing, std::time(nullptr));
    }
    return std::nullopt;
}

}  // namespace iolaus::insight
