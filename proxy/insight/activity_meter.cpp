// docs/troubleshooting.md states these thresholds.
#include "proxy/insight/activity_meter.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace iolaus::insight {
namespace {

/// Less CPU time than this share of a core is not work.
constexpr double least_cpu_share = 0.01;
/// A loop that only sleeps uses up to this much CPU time each time it wakes, and up to this share in all.
constexpr double wakeup_cost = 50e-6;
constexpr double most_wakeup_share = 0.2;
/// A loop that only tests spends up to this long between tests, or at least this share of its time in them.
constexpr double compiled_test_gap = 0.25e-6;
constexpr double python_test_gap = 2e-6;
constexpr double polling_share = 0.75;
/// A process's CPU time is counted in ticks, and so may lead the sum of its threads' by this much.
constexpr double tick_error = 0.03;
/// An MPI library that waits may still send keep-alive messages and read its own event descriptors.
constexpr std::uint64_t least_network_events = 8;
constexpr double most_bytes_while_waiting = 256;

/// What changed between two readings of a rank.
class ActivityChange {
public:
    ActivityChange(const ActivityReading& before, const ActivityReading& now) : before_(before), now_(now) {
        for (const ProcessReading& process : before.family) {
            added_.add(process.totals, -1);
            for (const ThreadReading& thread : process.threads) old_threads_[thread.id] = &thread;
        }
        for (const ProcessReading& process : now.family) {
            added_.add(process.totals);
            for (const ThreadReading& thread : process.threads) threads_[thread.id] = &thread;
        }
    }

    bool has_state(char state) const { return any_in_state(threads_, state); }
    bool had_state(char state) const { return any_in_state(old_threads_, state); }
    bool started_or_ended_threads() const {
        return threads_.size() != old_threads_.size() ||
               std::any_of(threads_.begin(), threads_.end(),
                           [&](const auto& entry) { return !old_threads_.contains(entry.first); });
    }

    /// The blocking call that a thread is in, or the test that it repeats.
    preload::MpiCall call_of(const MpiThread& thread) const {
        if (!threads_.contains(thread.id)) return preload::MpiCall::none;  // it was killed inside a call
        if (preload::info_of(thread.call).group != preload::CallGroup::none) return thread.call;
        return thread.failed_tests > earlier(thread).failed_tests ? thread.last_failed_test
                                                                  : preload::MpiCall::none;
    }

    bool did_io() const {
        double bytes = bytes_in(added_);
        for (const ProcessReading& process : now_.family) {
            const auto old =
                std::find_if(before_.family.begin(), before_.family.end(),
                             [&](const ProcessReading& other) { return other.pid == process.pid; });
            if (old == before_.family.end() || !waits_for_message(process)) continue;
            bytes -= std::min(bytes_in(process.totals) - bytes_in(old->totals), most_bytes_while_waiting);
        }
        return bytes > 0;
    }

    /// Whether a thread outside MPI is runnable and got no CPU at all, as on a host that is overloaded.
    bool is_starved() const {
        return std::any_of(threads_.begin(), threads_.end(), [&](const auto& entry) {
            const ThreadReading& thread = *entry.second;
            const ThreadReading& old = *old_threads_.at(thread.id);
            const MpiThread* in_mpi = find_mpi_thread(thread.id);
            return thread.state == 'R' && old.state == 'R' && thread.times.run == old.times.run &&
                   (in_mpi == nullptr || in_mpi->call == preload::MpiCall::none);
        });
    }

    /// The CPU time spent neither on waiting in MPI nor on waking from sleep.
    double work(double elapsed) const {
        double in_threads = 0;
        double outside_mpi = 0;
        double wakeups = 0;
        for (const auto& [id, thread] : threads_) {
            const ThreadTimes& old = old_threads_.at(id)->times;
            const double run = thread->times.run - old.run;
            const MpiThread* in_mpi = find_mpi_thread(id);
            const double outside = in_mpi != nullptr ? time_outside_mpi(*in_mpi, run) : run;
            in_threads += run;
            outside_mpi += outside;
            wakeups += std::min(outside, (thread->times.timeslices - old.timeslices) * wakeup_cost);
        }
        // Threads and children that came and went between the readings show only in the processes' totals.
        const double unseen = std::max(0.0, added_.cpu - in_threads - tick_error);
        return outside_mpi + unseen - std::min(wakeups, most_wakeup_share * elapsed);
    }

private:
    using Threads = std::unordered_map<pid_t, const ThreadReading*>;

    static bool any_in_state(const Threads& threads, char state) {
        return std::any_of(threads.begin(), threads.end(),
                           [&](const auto& entry) { return entry.second->state == state; });
    }

    static double bytes_in(const Totals& totals) {
        return totals.read + totals.written + totals.storage_read + totals.storage_written;
    }

    bool waits_for_message(const ProcessReading& process) const {
        return std::any_of(process.threads.begin(), process.threads.end(), [&](const ThreadReading& thread) {
            const MpiThread* in_mpi = find_mpi_thread(thread.id);
            const preload::CallGroup group =
                preload::info_of(in_mpi != nullptr ? in_mpi->call : preload::MpiCall::none).group;
            return group != preload::CallGroup::none && group != preload::CallGroup::file &&
                   group != preload::CallGroup::test;
        });
    }

    const MpiThread* find_mpi_thread(pid_t id) const {
        const auto found = std::find_if(now_.mpi_threads.begin(), now_.mpi_threads.end(),
                                        [&](const MpiThread& thread) { return thread.id == id; });
        return found != now_.mpi_threads.end() ? &*found : nullptr;
    }

    MpiThread earlier(const MpiThread& thread) const {
        const auto index = static_cast<std::size_t>(&thread - now_.mpi_threads.data());
        return index < before_.mpi_threads.size() ? before_.mpi_threads[index] : MpiThread();
    }

    double time_outside_mpi(const MpiThread& thread, double run) const {
        const MpiThread old = earlier(thread);
        const double inside = static_cast<double>(thread.samples_in_call - old.samples_in_call) /
                              static_cast<double>(std::max<std::uint64_t>(1, thread.samples - old.samples));
        if (inside >= polling_share) return 0;
        const auto tests = static_cast<double>(thread.failed_tests - old.failed_tests);
        return std::max(0.0,
                        run * (1 - inside) - tests * (now_.is_python ? python_test_gap : compiled_test_gap));
    }

    const ActivityReading& before_;
    const ActivityReading& now_;
    Threads old_threads_;
    Threads threads_;
    Totals added_;
};

}  // namespace

bool ActivityMeter::has_communicated(const std::vector<MpiThread>& threads) {
    const std::uint64_t advances_before = std::exchange(advances_, 0);
    const std::uint64_t events_before = std::exchange(network_events_, 0);
    for (const MpiThread& thread : threads) {
        advances_ += thread.advances;
        network_events_ += thread.network_events;
    }
    return advances_ != advances_before || network_events_ - events_before >= least_network_events;
}

Activity ActivityMeter::observe(double elapsed, ActivityReading now) {
    const std::optional<ActivityReading> before = std::exchange(before_, std::move(now));
    if (!before) {
        awaited_call_ = preload::MpiCall::none;
        return Activity::active;
    }
    const ActivityChange change(*before, *before_);

    preload::MpiCall call = preload::MpiCall::none;
    for (const MpiThread& thread : before_->mpi_threads) {
        if (call == preload::MpiCall::none) call = change.call_of(thread);
    }
    if (call != preload::MpiCall::none) awaited_call_ = call;

    // D is an uninterruptible wait, usually for storage. t is a stop by a debugger, and T one by a signal.
    if (change.has_state('D') || change.has_state('t') || change.has_state('T') != change.had_state('T')) {
        return Activity::active;
    }
    if (before_->output_paused > before->output_paused) return Activity::active;
    if (change.did_io() || change.started_or_ended_threads() || change.is_starved()) return Activity::active;
    if (change.work(elapsed) >= least_cpu_share * elapsed) return Activity::active;
    if (change.has_state('T')) return Activity::stopped;
    return call != preload::MpiCall::none ? Activity::waiting : Activity::idle;
}

}  // namespace iolaus::insight
