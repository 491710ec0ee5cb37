#include "proxy/insight/crash_watch.hpp"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process_stat.hpp"
#include "base/text.hpp"
#include "proxy/preload/crash_protocol.hpp"
#include "proxy/wait/preloading.hpp"
#include "tree/control/address.hpp"

namespace iolaus::insight {
namespace {

/// A rank may be a script that runs one crashing program after another.
constexpr std::size_t most_crashes_of_a_rank = 8;
constexpr std::size_t most_later_threads = 1024;

/// Returns 0 if the process has gone. It sends the number as soon as it has connected.
int read_crash_signal(const Fd& connection) {
    constexpr int timeout_milliseconds = 2000;
    pollfd readable{.fd = connection.get(), .events = POLLIN};
    char number = 0;
    return poll(&readable, 1, timeout_milliseconds) == 1 && read(connection.get(), &number, 1) == 1 ? number
                                                                                                    : 0;
}

}  // namespace

CrashWatch::CrashWatch(ProxyCore& core, HostJob& job, Worker& tracer) : job_(job), tracer_(tracer) {
    try {
        library_ = preloadable_library(preload::crash_library_name, job.plan, core.scratch());
        socket_name_ = "iolaus-crash/" + random_token(8);
        Fd socket = control::Address{.name = socket_name_}.listen();
        if (!socket) fail_errno("cannot open a socket");
        listener_.emplace(core.loop(), std::move(socket),
                          [this](Fd connection) { accept(std::move(connection)); });
    } catch (const Error& error) {
        obstacle_ = error.what();
    }
}

void CrashWatch::setup_rank(RankLaunch& launch) const {
    if (!listener_) return;
    add_preload(launch.spec.environment, library_);
    launch.spec.environment.set(preload::crash_socket_variable, socket_name_);
}

/// Anybody can connect, but only the job's own processes are served.
void CrashWatch::accept(Fd connection) {
    job_.note_started_ranks();
    const std::optional<ucred> peer = control::peer_of(connection);
    const LocalRank* rank = peer ? owner_of(peer->pid) : nullptr;
    if (rank == nullptr) return;
    std::set<pid_t>& crashed = crashed_[rank->id];
    if (crashed.contains(peer->pid)) {
        if (is_reading_ && later_threads_.size() < most_later_threads)
            later_threads_.push_back(std::move(connection));
    } else if (crashed.size() < most_crashes_of_a_rank) {
        crashed.insert(peer->pid);
        const TracedRank owner{.job = job_.plan.id, .rank = rank->id, .pid = rank->pid};
        waiting_.push_back({.crash = {.owner = owner, .pid = peer->pid}, .connection = std::move(connection)});
        if (!is_reading_) read_stacks();
    }
}

const LocalRank* CrashWatch::owner_of(pid_t process) const {
    while (process > 1 && process != getpid()) {
        const std::optional<ProcessStat> stat = read_process_stat(process);
        if (!stat) break;
        for (const LocalRank& rank : job_.ranks) {
            // An orphan has lost its ancestors, but is usually still in the rank's process group.
            if (rank.running() && (rank.pid == process || rank.pid == stat->group)) return &rank;
        }
        process = stat->parent;
    }
    return nullptr;
}

/// Processes that crash meanwhile are read together, next.
void CrashWatch::read_stacks() {
    is_reading_ = !waiting_.empty();
    if (!is_reading_) return later_threads_.clear();
    const auto batch = std::make_shared<std::vector<WaitingProcess>>(std::exchange(waiting_, {}));
    const auto groups = std::make_shared<StackGroups>();
    const auto read = [batch, groups] {
        std::vector<CrashedProcess> crashes;
        for (WaitingProcess& process : *batch) {
            process.crash.signal = read_crash_signal(process.connection);
            if (process.crash.signal != 0) crashes.push_back(process.crash);
        }
        *groups = snapshot_crashes(crashes);
    };
    tracer_.run(read, job_.while_alive([this, batch, groups] {
        job_.send(InsightMessage(CrashStacks{*groups}));
        batch->clear();
        read_stacks();
    }));
}

void CrashWatch::exited(const LocalRank& rank) {
    const int status = rank.exit->wait_status;
    if (!WIFSIGNALED(status) || !preload::is_crash_signal(WTERMSIG(status)) || crashed_.contains(rank.id))
        return;
    Stack stack{.job = job_.plan.id,
                .frames = {fmt::format("(crashed with {})", signal_name(WTERMSIG(status)))}};
    stack.advice =
        !listener_ ? "A crash left no stack: " + obstacle_
                   : "A crash leaves no stack if the program is static or runs without our LD_PRELOAD, or "
                     "if a thread other than the first overflows its stack. A core file (ulimit -c) has it.";
    job_.send(InsightMessage(CrashStacks{{{stack, {rank.id}}}}));
}

}  // namespace iolaus::insight
