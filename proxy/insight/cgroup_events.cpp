#include "proxy/insight/cgroup_events.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "proxy/insight/proc_files.hpp"

namespace iolaus::insight {
namespace {

std::optional<std::uint64_t> read_kill_count(const std::string& file) {
    return keyed_number(read_file(file).value_or(""), "oom_kill");
}

/// A script gives 137 when its program was killed.
bool suggests_sigkill(int wait_status) {
    return WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) == SIGKILL
                                    : WEXITSTATUS(wait_status) == exit_status::of_signal(SIGKILL);
}

Throttling read_throttling(const std::string& directory, double quota_cpus) {
    const std::string stat = read_file(directory + "/cpu.stat").value_or("");
    const auto number = [&](std::string_view key) { return keyed_number(stat, key).value_or(0); };
    const std::uint64_t microseconds = number("throttled_usec") + number("throttled_time") / 1000;  // v2, v1
    return {.quota_cpus = quota_cpus,
            .periods = number("nr_periods"),
            .throttled_periods = number("nr_throttled"),
            .seconds = static_cast<double>(microseconds) / 1e6};
}

}  // namespace

MemoryKills::MemoryKills(const Cgroups& cgroups) : memory_(cgroups.hierarchy("memory")) {
    for (const std::string& directory : memory_.directories) {
        if (start_counting_in(directory + (memory_.is_v1 ? "/memory.oom_control" : "/memory.events"))) return;
    }
    counts_whole_host_ = start_counting_in(cgroups.root() + "/proc/vmstat");
}

bool MemoryKills::start_counting_in(const std::string& file) {
    const std::optional<std::uint64_t> kills = read_kill_count(file);
    if (!kills) return false;
    counter_ = file;
    accounted_ = *kills;
    return true;
}

std::uint64_t MemoryKills::count() const {
    return std::max(accounted_, read_kill_count(counter_).value_or(0));
}

bool MemoryKills::claim(int wait_status) {
    if (!suggests_sigkill(wait_status) || count() == accounted_) return false;
    ++accounted_;
    return true;
}

std::uint64_t MemoryKills::unclaimed() const {
    return counts_whole_host_ ? 0 : count() - accounted_;
}

Metric MemoryKills::limit() const {
    constexpr std::uint64_t unlimited = std::uint64_t{1} << 62;  // v1 writes a number above this, v2 "max"
    const char* name = memory_.is_v1 ? "/memory.limit_in_bytes" : "/memory.max";
    std::uint64_t tightest = unlimited;
    for (const std::string& directory : memory_.directories) {
        const auto bytes = parse_number<std::uint64_t>(trim(read_file(directory + name).value_or("")));
        tightest = std::min(tightest, bytes.value_or(unlimited));
    }
    return tightest == unlimited ? Metric() : static_cast<double>(tightest);
}

CpuThrottle::CpuThrottle(const Cgroups& cgroups) {
    for (const CpuQuota& quota : cgroups.cpu_quotas()) {
        at_start_.emplace_back(quota.directory, read_throttling(quota.directory, quota.cpus));
    }
}

std::optional<Throttling> CpuThrottle::so_far() const {
    std::optional<Throttling> worst;
    for (const auto& [directory, before] : at_start_) {
        Throttling since = read_throttling(directory, before.quota_cpus);
        if (since.periods < before.periods || since.throttled_periods < before.throttled_periods) continue;
        since.periods -= before.periods;
        since.throttled_periods -= before.throttled_periods;
        since.seconds -= before.seconds;
        if (!worst || since.seconds > worst->seconds) worst = since;
    }
    return worst;
}

}  // namespace iolaus::insight
