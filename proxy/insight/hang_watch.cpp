#include "proxy/insight/hang_watch.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace iolaus::insight {

Position position_in(preload::CallGroup group) {
    switch (group) {
    case preload::CallGroup::none: return Position::outside_mpi;
    case preload::CallGroup::init: return Position::in_init;
    case preload::CallGroup::finalize: return Position::in_finalize;
    case preload::CallGroup::test: return Position::in_test_loop;
    case preload::CallGroup::collective: return Position::in_collective;
    case preload::CallGroup::file: return Position::in_file_call;
    case preload::CallGroup::other: break;
    }
    return Position::in_other_call;
}

namespace {

/// A rank in a container may have a PID namespace of its own, and then its slots hold the ids from in there.
void translate_thread_ids(ActivityReading& reading) {
    std::set<pid_t> ids;
    for (const ProcessReading& process : reading.family) {
        for (const ThreadReading& thread : process.threads) ids.insert(thread.id);
    }
    const auto is_known = [&](const MpiThread& thread) { return ids.contains(thread.id); };
    if (std::any_of(reading.mpi_threads.begin(), reading.mpi_threads.end(), is_known)) return;
    std::map<pid_t, pid_t> outer_ids;
    for (const pid_t id : ids) outer_ids[read_inner_thread_id(id).value_or(id)] = id;
    for (MpiThread& thread : reading.mpi_threads) thread.id = outer_ids[thread.id];
}

}  // namespace

HangWatch::HangWatch(EventLoop& loop, const std::deque<LocalRank>& ranks, MpiSampler* sampler, Duration timeout,
                     Callbacks callbacks)
    : ranks_(ranks),
      sampler_(sampler),
      callbacks_(std::move(callbacks)),
      watched_(ranks.size()),
      detector_(timeout),
      timer_(loop, [this] { check(); }) {
    timer_.start(detector_.period());
}

void HangWatch::check() {
    const Clock::time_point now = Clock::now();
    const auto elapsed = std::chrono::duration_cast<Duration>(now - std::exchange(checked_at_, now));
    observe_ranks(std::chrono::duration<double>(elapsed).count());
    const auto any_is = [this](Activity activity) {
        return std::any_of(watched_.begin(), watched_.end(),
                           [&](const WatchedRank& rank) { return rank.activity == activity; });
    };
    detector_.observe(elapsed, any_is(Activity::active), any_is(Activity::waiting));
    timer_.start(detector_.period());

    const HostProgress progress = detector_.progress();
    const bool has_changed = std::exchange(reported_, progress) != progress;
    if (request_) {
        HostPositions answer{.request = *std::exchange(request_, std::nullopt), .progress = progress};
        for (const LocalRank& rank : ranks_) {
            if (progress != HostProgress::active) answer.ranks.push_back(position_of(rank));
        }
        callbacks_.send(answer);
    } else if (has_changed) {
        callbacks_.send(ProgressChanged{progress});
    }
}

void HangWatch::observe_ranks(double elapsed) {
    if (sampler_ != nullptr) sampler_->sample();
    // While any rank communicates, which is the usual case, nothing is read from /proc.
    bool has_communicated = false;
    for (const LocalRank& rank : ranks_) {
        const MpiMeter* meter = mpi_meter(rank);
        if (meter != nullptr && watched_[rank.local_index].meter.has_communicated(meter->threads())) {
            has_communicated = true;
        }
    }
    std::vector<ActivityReading> readings;
    if (!has_communicated) readings = callbacks_.read();
    for (const LocalRank& rank : ranks_) {
        WatchedRank& watched = watched_[rank.local_index];
        const bool is_unreadable = !has_communicated && !rank.exit && readings[rank.local_index].family.empty();
        if (has_communicated || is_unreadable || (rank.exit && !std::exchange(watched.has_exited, true))) {
            watched.meter.skip_reading();
            watched.activity = Activity::active;
            continue;
        }
        // A rank that has exited may have left children at work.
        ActivityReading& reading = readings[rank.local_index];
        if (const MpiMeter* meter = mpi_meter(rank)) {
            reading.mpi_threads = meter->threads();
            reading.is_python = meter->slot().is_python;
            translate_thread_ids(reading);
        }
        watched.activity = watched.meter.observe(elapsed, std::move(reading));
    }
}

const MpiMeter* HangWatch::mpi_meter(const LocalRank& rank) const {
    const MpiMeter* meter = sampler_ != nullptr ? &sampler_->meter(rank.local_index) : nullptr;
    return meter != nullptr && meter->is_measuring() ? meter : nullptr;
}

RankPosition HangWatch::position_of(const LocalRank& rank) const {
    const WatchedRank& watched = watched_[rank.local_index];
    const MpiMeter* meter = mpi_meter(rank);
    RankPosition result{.rank = rank.id};
    if (rank.exit) {
        result.position = Position::exited;
    } else if (watched.activity == Activity::stopped) {
        result.position = Position::stopped;
    } else if (meter == nullptr) {
        result.position = rank.mpi_programs > 0 ? Position::unmeasured : Position::before_init;
    } else {
        const preload::CallInfo& call = preload::info_of(watched.meter.awaited_call());
        result.position = position_in(call.group);
        result.call = call.name;
        result.is_python = meter->slot().is_python;
        if (result.position == Position::in_init) {
            const std::chrono::nanoseconds began(meter->slot().init_began.load());
            result.seconds_in_init =
                std::chrono::duration<double>(checked_at_.time_since_epoch() - began).count();
        }
        for (const MpiThread& thread : meter->threads()) result.collectives += thread.collectives;
    }
    return result;
}

}  // namespace iolaus::insight
