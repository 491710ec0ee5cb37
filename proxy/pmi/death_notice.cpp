#include "proxy/pmi/death_notice.hpp"

#include <fmt/core.h>
#include <sys/syscall.h>

#include <csignal>

#include "base/files.hpp"
#include "base/process_stat.hpp"
#include "base/process_table.hpp"
#include "base/signals.hpp"

namespace iolaus {
namespace {

/// For as long as sigwait lasts, the signals that it waits for do not show as blocked.
bool is_in_sigwait(pid_t pid) {
    const std::string call = read_file(fmt::format("/proc/{}/syscall", pid)).value_or("");
    return call.starts_with(fmt::format("{} ", SYS_rt_sigtimedwait));
}

void notify_process(pid_t pid) {
    const bool expects_it = (signal_handling_of(pid).caught_or_blocked & signal_set(SIGUSR1)) != 0;
    // The kill fails only if the process has just gone.
    if (expects_it || is_in_sigwait(pid)) kill(pid, SIGUSR1);
}

}  // namespace

void notify_survivors(const LocalJob& job, RankId dead) {
    const ProcessTable processes = ProcessTable::read();
    for (const LocalRank& rank : job.ranks) {
        if (!rank.running() || rank.id == dead) continue;
        // A rank that is still starting has our signal mask. It would seem to expect the signal, and then die
        // of it.
        if (const auto stat = read_process_stat(rank.pid); stat && !stat->has_executed()) continue;
        notify_process(rank.pid);
        for (const Process& process : processes.descendants(rank.pid)) {
            if (process.group == rank.pid) notify_process(process.pid);
        }
    }
}

}  // namespace iolaus
