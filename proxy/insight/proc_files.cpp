#include "proxy/insight/proc_files.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/affinity.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/process_stat.hpp"
#include "base/process_table.hpp"
#include "base/text.hpp"

namespace iolaus::insight {
namespace {

constexpr std::array every_total = {&Totals::cpu, &Totals::read, &Totals::written, &Totals::storage_read,
                                    &Totals::storage_written};

double number_or_zero(std::string_view word) {
    return static_cast<double>(parse_number<std::uint64_t>(word).value_or(0));
}

Totals read_io(const std::string& directory) {
    const std::string text = read_file(directory + "/io").value_or("");
    const auto bytes = [&](const char* key) {
        return static_cast<double>(keyed_number(text, key).value_or(0));
    };
    return {.read = bytes("rchar:"),
            .written = bytes("wchar:"),
            .storage_read = bytes("read_bytes:"),
            .storage_written = bytes("write_bytes:")};
}

ThreadReading read_thread(pid_t id, const std::string& directory, const ProcessStat& stat) {
    ThreadReading thread{.id = id, .state = stat.state, .cpus = affinity_of(id)};
    thread.times.disk = stat.disk_wait_seconds;
    const std::string text = read_file(directory + "/schedstat").value_or("");
    if (const auto figures = split(text, ' '); figures.size() >= 3) {
        thread.times.run = number_or_zero(figures[0]) / 1e9;
        thread.times.wait = number_or_zero(figures[1]) / 1e9;
        thread.times.timeslices = number_or_zero(trim(figures[2]));
    }
    return thread;
}

/// The kernel lists children under the thread that started them. That needs CONFIG_PROC_CHILDREN.
std::vector<pid_t> read_children(pid_t pid, const std::vector<ThreadReading>& threads) {
    static const bool listed = access("/proc/thread-self/children", R_OK) == 0;
    std::vector<pid_t> children;
    if (!listed) {
        const auto is_further_down = [&](const Process& process) { return process.parent != pid; };
        for (const Process& child : ProcessTable::read().descendants(pid, is_further_down)) {
            children.push_back(child.pid);
        }
        return children;
    }
    for (const ThreadReading& thread : threads) {
        const std::string text =
            read_file(fmt::format("/proc/{}/task/{}/children", pid, thread.id)).value_or("");
        for (const std::string_view word : split(text, ' ')) {
            if (const auto child = parse_number<pid_t>(word)) children.push_back(*child);
        }
    }
    return children;
}

/// Linux 5.14 added the sysctl, and turned the accounting off. Before that it was on unless disabled at boot.
bool has_delay_accounting() {
    if (const auto setting = read_file("/proc/sys/kernel/task_delayacct")) return *setting == "1\n";
    utsname system{};
    return uname(&system) == 0 && strverscmp(system.release, "5.14") < 0 &&
           read_file("/proc/cmdline").value_or("nodelayacct").find("nodelayacct") == std::string::npos;
}

}  // namespace

void Totals::add(const Totals& other, double factor) {
    for (const auto total : every_total) this->*total += factor * other.*total;
}

void Totals::raise_to(const Totals& other) {
    for (const auto total : every_total) this->*total = std::max(this->*total, other.*total);
}

KernelCounters KernelCounters::detect() {
    return {.scheduling = read_file("/proc/self/schedstat").value_or("0 0 0\n") != "0 0 0\n",
            .io = read_file("/proc/self/io").has_value(),
            .disk_delay = has_delay_accounting()};
}

std::optional<ProcessReading> read_process(pid_t pid) {
    const std::string directory = fmt::format("/proc/{}", pid);
    const auto stat = read_process_stat(pid);
    if (!stat) return std::nullopt;
    ProcessReading process{.pid = pid,
                           .parent = stat->parent,
                           .group = stat->group,
                           .name = stat->name,
                           .rss = static_cast<double>(stat->rss_bytes),
                           .totals = read_io(directory)};
    process.totals.cpu = stat->cpu_seconds;
    process.threads.push_back(read_thread(pid, directory, *stat));
    if (stat->threads <= 1) return process;
    for (const std::string& name : list_directory(directory + "/task")) {
        const pid_t id = parse_number<pid_t>(name).value_or(pid);
        if (id == pid) continue;
        if (const auto thread_stat = read_thread_stat(pid, id))
            process.threads.push_back(read_thread(id, fmt::format("{}/task/{}", directory, id), *thread_stat));
    }
    return process;
}

std::vector<ProcessReading> read_family(pid_t child) {
    std::vector<ProcessReading> family;
    // Checking the parent guards against a reused pid, and against the /proc of another PID namespace.
    const auto add = [&](pid_t pid, pid_t parent) {
        auto process = read_process(pid);
        if (process && process->parent == parent) family.push_back(std::move(*process));
    };
    add(child, getpid());
    // NOLINTNEXTLINE(modernize-loop-convert): `family` grows meanwhile
    for (std::size_t next = 0; next < family.size(); ++next) {
        const pid_t parent = family[next].pid;
        for (const pid_t pid : read_children(parent, family[next].threads)) add(pid, parent);
    }
    return family;
}

std::vector<pid_t> read_own_children() {
    return read_children(getpid(), {{.id = getpid()}});
}

Totals read_reaped_totals() {
    Totals totals = read_io("/proc/self");
    totals.add(read_io("/proc/thread-self"), -1);
    if (rusage usage{}; getrusage(RUSAGE_CHILDREN, &usage) == 0) totals.cpu = cpu_seconds(usage);
    return totals;
}

std::string read_program_path(pid_t pid) {
    return read_link(fmt::format("/proc/{}/exe", pid));
}

std::optional<pid_t> read_inner_thread_id(pid_t thread) {
    const std::string status = read_file(fmt::format("/proc/{0}/task/{0}/status", thread)).value_or("");
    for (const std::string_view line : split(status, '\n')) {
        if (line.starts_with("NSpid:")) return parse_number<pid_t>(split_words(line).back());
    }
    return std::nullopt;
}

char read_thread_state(pid_t thread) {
    const auto stat = read_thread_stat(thread, thread);
    return stat ? stat->state : '?';
}

double cpu_seconds(const rusage& usage) {
    return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

std::optional<std::uint64_t> keyed_number(std::string_view text, std::string_view key) {
    for (const std::string_view line : split(text, '\n')) {
        if (line.starts_with(key) && line.substr(key.size()).starts_with(' ')) {
            return parse_number<std::uint64_t>(line.substr(key.size() + 1));
        }
    }
    return std::nullopt;
}

}  // namespace iolaus::insight
