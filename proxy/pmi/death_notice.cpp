#include "proxy/pmi/death_notice.hpp"

#include <fmt/core.h>

#include <charconv>
#include <csignal>

#include "base/files.hpp"
#include "base/process_table.hpp"
#include "base/text.hpp"

namespace iolaus {
namespace {

bool is_ready_for(int signal, pid_t pid) {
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

void notify_process(pid_t pid) {
    if (is_ready_for(SIGUSR1, pid)) kill(pid, SIGUSR1);  // it fails only where the process has just gone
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
