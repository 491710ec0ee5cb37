#include "proxy/rank_starter.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/log.hpp"
#include "proxy/container_command.hpp"
#include "proxy/rank_signals.hpp"

namespace iolaus {

/// Shared with the worker thread, which may still be blocked in it when the job has gone.
struct RankStarter::Batch {
    struct Entry {
        LocalRank* rank = nullptr;
        RankLaunch launch;
        RankStdio stdio;
        std::atomic<pid_t> pid = 0;
    };

    std::deque<Entry> entries;
    std::atomic<std::size_t> executed = 0;  ///< how many run their program
    std::atomic<bool> cancelled = false;
    std::optional<Error> error;  ///< of the entry after those; or of the last, which could not be set up

    // For the loop alone.
    std::size_t noted = 0;  ///< how many pids have been recorded in their ranks
    /// Exits that came before exec was known to have worked. If it did not, the error is reported instead.
    std::vector<std::pair<LocalRank*, ChildExit>> early_exits;

    void run(Children& children) {
        for (Entry& entry : entries) {
            if (cancelled) return;
            try {
                children.spawn_from_worker(entry.launch.spec, entry.pid);
            } catch (const std::exception& failure) {
                const auto* ours = dynamic_cast<const Error*>(&failure);
                error = ours != nullptr ? *ours : Error(failure.what());
                return;
            }
            entry.launch = {};
            entry.stdio = {};
            ++executed;
        }
    }

    void kill_unnoted() const {
        for (std::size_t index = noted; index < entries.size(); ++index) {
            // It is killed only while it is our child, since it may have been reaped already.
            siginfo_t unused{};
            const pid_t pid = entries[index].pid;
            if (pid != 0 && waitid(P_PID, static_cast<id_t>(pid), &unused, WEXITED | WNOHANG | WNOWAIT) == 0)
                kill(pid, SIGKILL);
        }
    }
};

RankStarter::RankStarter(ProxyCore& core, Worker& worker, LocalJob& job, RankStarterEvents& events)
    : core_(core),
      worker_(worker),
      job_(job),
      events_(events),
      stall_timer_(
          core.loop(), core.settings().host_timeout,
          [this] {
              const std::size_t stuck = std::min(batch_->executed.load(), batch_->entries.size() - 1);
              const LocalRank& rank = *batch_->entries[stuck].rank;
              fail(rank, Error(fmt::format("starting {} took more than {}", job_.apps[rank.app].program,
                                           stall_timer_.limit_text())));
          },
          [this] { return batch_->executed.load(); }) {}

RankStarter::~RankStarter() {
    if (batch_) batch_->cancelled = true;
}

void RankStarter::use_spare_descriptors(std::size_t count) {
    constexpr std::size_t largest_batch = 16;
    constexpr std::size_t descriptors_per_entry = 2 * 4;  // in the running batch and in the next
    // Ranks that use PMIx connect while later ones start, and a batch must not take their descriptors.
    constexpr std::size_t descriptors_per_client = 2;
    const std::size_t for_pmix = descriptors_per_client * job_.plan.layout.count_on(core_.host_id());
    const std::size_t entries = (count - std::min(count, for_pmix)) / descriptors_per_entry;
    batch_size_ = std::clamp<std::size_t>(entries, 1, largest_batch);
}

void RankStarter::start() {
    if (state_ != State::idle) return;
    state_ = State::starting;
    if (job_.plan.singleton_port) {  // its one rank runs already
        job_.ranks.front().started_at = Clock::now();
        next_rank_ = job_.ranks.size();
    }
    start_batch();
}

void RankStarter::hold(bool held) {
    is_held_ = held;
    if (state_ == State::starting && !batch_) start_batch();
}

std::shared_ptr<RankStarter::Batch> RankStarter::prepare_batch() {
    auto batch = std::make_shared<Batch>();
    for (; next_rank_ < job_.ranks.size() && batch->entries.size() < batch_size_; ++next_rank_) {
        Batch::Entry& entry = batch->entries.emplace_back();
        entry.rank = &job_.ranks[next_rank_];
        try {
            events_.setup_rank(*entry.rank, entry.launch, entry.stdio);
            add_container_variables(job_.plan.apps[entry.rank->app].arguments,
                                    job_.apps[entry.rank->app].environment, entry.launch.spec.environment);
        } catch (const Error& error) {
            batch->error = error;
            break;
        }
    }
    return batch;
}

void RankStarter::start_batch() {
    if (!next_batch_) next_batch_ = prepare_batch();
    if (next_batch_->entries.empty()) {
        state_ = State::over;
        return events_.starting_finished(std::nullopt);
    }
    if (is_held_) return;
    const std::shared_ptr<Batch> batch = std::exchange(next_batch_, nullptr);
    if (batch->error) return fail(*batch->entries.back().rank, *batch->error);
    for (const Batch::Entry& entry : batch->entries) entry.rank->started_at = Clock::now();
    batch_ = batch;
    stall_timer_.start();
    worker_.run([batch, &children = core_.children()] { batch->run(children); },
                [this, batch] { batch->cancelled ? batch->kill_unnoted() : batch_finished(); });
    if (batch_size_ > 1) next_batch_ = prepare_batch();  // Otherwise descriptors are short.
}

void RankStarter::note_started_ranks() {
    for (; batch_ && batch_->noted < batch_->entries.size(); ++batch_->noted) {
        const Batch::Entry& entry = batch_->entries[batch_->noted];
        if (entry.pid == 0) return;
        LocalRank& rank = *entry.rank;
        rank.pid = entry.pid;
        core_.children().watch(rank.pid, [this, &rank](const ChildExit& exit) { rank_exited(rank, exit); });
        trace("rank {} runs {} as pid {}", rank.id, job_.apps[rank.app].program, rank.pid);
    }
}

void RankStarter::rank_exited(LocalRank& rank, const ChildExit& exit) {
    if (batch_ && rank.local_index >= batch_->entries.front().rank->local_index + batch_->executed) {
        batch_->early_exits.emplace_back(&rank, exit);
    } else {
        events_.rank_exited(rank, exit);
    }
}

void RankStarter::batch_finished() {
    note_started_ranks();
    if (batch_->error) return fail(*batch_->entries[batch_->executed].rank, *batch_->error);
    stall_timer_.stop();
    events_.batch_started();
    const std::shared_ptr<Batch> batch = std::exchange(batch_, nullptr);
    for (const auto& [rank, exit] : batch->early_exits) events_.rank_exited(*rank, exit);
    for (const Batch::Entry& entry : batch->entries) {
        // The job was suspended while this batch started, so these ranks may have missed the signal.
        if (is_held_ && entry.rank->running()) signal_rank(entry.rank->pid, SIGTSTP);
    }
    start_batch();
}

void RankStarter::fail(const LocalRank& rank, const Error& error) {
    state_ = State::over;
    const Error named(fmt::format("rank {} on {}: {}", rank.id, core_.host().name, error.what()),
                      error.status());
    events_.starting_finished(named);
}

void RankStarter::cancel() {
    state_ = State::over;
    next_batch_.reset();
    if (!batch_) return;
    batch_->cancelled = true;
    stall_timer_.stop();
    note_started_ranks();
    const std::shared_ptr<Batch> batch = std::exchange(batch_, nullptr);
    for (const auto& [rank, exit] : batch->early_exits) events_.rank_exited(*rank, exit);
    if (batch->noted == 0) return;
    // The newest child may not lead its process group yet, and a signal to that group would miss it.
    LocalRank& newest = *batch->entries[batch->noted - 1].rank;
    if (!newest.running() || getpgid(newest.pid) == newest.pid) return;
    core_.children().forget(newest.pid);
    kill(std::exchange(newest.pid, 0), SIGKILL);
}

}  // namespace iolaus
