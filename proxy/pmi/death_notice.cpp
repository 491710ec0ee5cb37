#include "proxy/pmi/death_notice.hpp"

#include <fmt/core.h>
#include <sys/syscall.h>

#include <charconv>
#include <csignal>

#include "base/files.hpp"
#include "base/process_table.hpp"
#include "base/text.hpp"

namespace iolaus {
namespace {

bool catches_or_blocks(int signal, pid_t pid) {
    const std::string status = read_file(fmt::format("/proc/{}/status", pid)).value_or("");
    SignalSet expected = 0;
    for (const std::string_view line : split(status, '\n')) {
        if (!line.starts_with("SigCgt:") && !line.starts_with("SigBlk:")) continue;
        const std::string_view digits = split_words(line).back();
        SignalSet signals = 0;
        std::from_chars(digits.data(), digits.data() + digits.size(), signals, 16);
        expected |= signals;
    }
    return (expected & signal_set(signal)) != 0;
}

/// For as long as sigwait lasts, the signals that it waits for do not show as blocked.
bool is_in_sigwait(pid_t pid) {
    const std::string call = read_file(fmt::format("/proc/{}/syscall", pid)).value_or("");
    return call.starts_with(fmt::format("{} ", SYS_rt_sigtimedwait));
}

void notify_process(pid_t pid) {
    // The kill fails only where the process has just gone.
    if (catches_or_blocks(SIGUSR1, pid) || is_in_sigwait(pid)) kill(pid, SIGUSR1);
}

}  // namespace

void notify_survivors(const LocalJob& job, RankId dead) {
    const ProcessTable processes = ProcessTable::read();
    for (const LocalRank& rank : job.ranks) {
        if (!rank.running() || rank.id == dead) continue;
        notify_process(rank.pid);
        for (const Process& process : processes.descendants(rank.pid)) {
            if (process.group == rank.pid) notify_process(process.pid);
        }
    }
}

}  // namespace iolaus
