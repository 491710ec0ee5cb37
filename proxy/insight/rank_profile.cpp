#include "proxy/insight/rank_profile.hpp"

#include <algorithm>

#include "proxy/insight/activity_meter.hpp"
#include "proxy/insight/hang_watch.hpp"

namespace iolaus::insight {
namespace {

using preload::CallGroup;
using preload::MpiCall;

/// With fewer samples than this, a share says nothing.
constexpr std::uint64_t fewest_stack_samples = 5;

/// A call whose name the stack does not show is treated as any other that blocks.
preload::CallInfo info_or_unnamed(std::optional<MpiCall> call) {
    return call ? preload::info_of(*call) : preload::CallInfo{"MPI", CallGroup::other};
}

/// The report's own figure is partly estimated from the whole life of the rank, so it cannot be subtracted.
double cpu_wait_between(const RankReading& before, const RankReading& after) {
    std::map<pid_t, double> earlier;
    for (const ProcessReading& process : before.family) {
        for (const ThreadReading& thread : process.threads) earlier[thread.id] = thread.times.wait;
    }
    double wait = 0;
    for (const ProcessReading& process : after.family) {
        for (const ThreadReading& thread : process.threads)
            wait += std::max(0.0, thread.times.wait - earlier[thread.id]);
    }
    return wait;
}

void subtract_mpi_detail(MpiDetail& detail, const MpiDetail& earlier) {
    for (const auto part :
         {&MpiDetail::init_and_finalize, &MpiDetail::in_file_calls, &MpiDetail::long_waits, &MpiDetail::napped})
        detail.*part = std::max(0.0, detail.*part - earlier.*part);
    for (CallTime& call : detail.top_calls) {
        for (const CallTime& old : earlier.top_calls) call.seconds -= old.name == call.name ? old.seconds : 0;
    }
    keep_longest(detail.top_calls);
}

void estimate_mpi_time(RankUsage& usage, const RankSamples& samples) {
    MpiDetail& detail = usage.mpi_detail = {};
    if (samples.stacks < fewest_stack_samples) {
        detail.why_unknown = samples.obstacle;
        return;
    }
    const auto seconds = [&](std::uint64_t count) {
        return *usage.wall * static_cast<double>(count) / static_cast<double>(samples.stacks);
    };
    usage.mpi = 0;
    for (const auto& [call, count] : samples.in_call) {
        const auto [name, group] = info_or_unnamed(call);
        if (group == CallGroup::init || group == CallGroup::finalize) {
            detail.init_and_finalize += seconds(count);
            continue;
        }
        if (group == CallGroup::file) detail.in_file_calls += seconds(count);
        *usage.mpi += seconds(count);
        detail.top_calls.push_back({.name = name, .seconds = seconds(count)});
    }
    keep_longest(detail.top_calls);
    detail.long_waits = std::min(seconds(samples.in_same_call), *usage.mpi - detail.in_file_calls);
    detail.napped = std::min(seconds(samples.asleep_in_call), *usage.mpi);
}

ActivityReading activity_reading(const RankReading& reading) {
    return {.family = reading.family, .output_paused = reading.usage.paused.value_or(0)};
}

}  // namespace

RankUsage usage_between(const RankReading& before, const RankReading& after, const RankSamples& samples) {
    RankUsage usage = after.usage;
    for (const auto figure : {&RankUsage::wall, &RankUsage::cpu, &RankUsage::read, &RankUsage::written,
                              &RankUsage::storage_read, &RankUsage::storage_written, &RankUsage::disk_wait,
                              &RankUsage::output, &RankUsage::paused, &RankUsage::mpi}) {
        if (usage.*figure) usage.*figure = std::max(0.0, *(usage.*figure) - (before.usage.*figure).value_or(0));
    }
    if (usage.cpu_wait) usage.cpu_wait = cpu_wait_between(before, after);
    usage.blocked.reset();
    if (usage.mpi) subtract_mpi_detail(usage.mpi_detail, before.usage.mpi_detail);
    if (!usage.wall || samples.states == 0) return usage;
    usage.blocked = *usage.wall * static_cast<double>(samples.blocked) / static_cast<double>(samples.states);
    if (!usage.mpi && before.usage.uses_mpi) estimate_mpi_time(usage, samples);
    return usage;
}

RankProgress progress_between(const RankReading& before, const RankReading& after, const RankSamples& samples) {
    const RankUsage& usage = after.usage;
    RankProgress progress{
        .position = {.job = usage.job, .rank = usage.rank, .host = usage.host, .is_python = samples.is_python}};
    RankPosition& position = progress.position;
    if (usage.state == RankState::exited) {
        position.position = Position::exited;
        progress.is_active = before.usage.state != RankState::exited;
        return progress;
    }
    if (usage.pid == 0 || usage.state != before.usage.state) return progress;

    ActivityReading reading = activity_reading(after);
    std::optional<preload::CallInfo> awaited;
    for (const auto& [process, threads] : samples.threads) {
        for (const SampledThread& thread : threads) {
            if (thread.in_tests + thread.in_other_calls == 0) continue;
            const bool is_stuck = thread.in_other_calls > 0;
            if (is_stuck && (!thread.tracker.is_stuck() || thread.samples < fewest_stack_samples))
                return progress;
            progress.is_stuck |= is_stuck;
            if (is_stuck || !awaited) awaited = info_or_unnamed(thread.last_call);
            reading.mpi_threads.push_back({.id = thread.id,
                                           .call = thread.last_call.value_or(MpiCall::Wait),
                                           .samples = thread.samples,
                                           .samples_in_call = is_stuck ? thread.samples : thread.in_tests});
        }
    }
    ActivityMeter meter;
    meter.observe(0, activity_reading(before));
    const Activity activity =
        meter.observe(usage.wall.value_or(0) - before.usage.wall.value_or(0), std::move(reading));
    // Two readings miss a wait for storage that came and went between them.
    progress.is_active = activity == Activity::active || samples.blocked > 0;
    if (activity == Activity::stopped) {
        position.position = Position::stopped;
    } else if (awaited) {
        position.position = position_in(awaited->group);
        position.call = awaited->name;
    } else if (!usage.uses_mpi) {
        position.position = Position::before_init;
    } else {
        position.position = samples.stacks > 0 ? Position::outside_mpi : Position::unmeasured;
    }
    return progress;
}

}  // namespace iolaus::insight
