#include "proxy/insight/mpi_meter.hpp"

#include <algorithm>
#include <utility>

namespace iolaus::insight {

using preload::CallGroup;
using preload::info_of;
using preload::MpiCall;

/// A rank is in MPI while any of its threads is.
void MpiMeter::sample(double elapsed) {
    threads_.resize(std::min(slot_.threads_used.load(), preload::RankSlot::most_threads));
    MpiCall current = MpiCall::none;
    bool has_advanced = false;
    for (std::size_t index = 0; index < threads_.size(); ++index) {
        const preload::ThreadSlot& slot = slot_.threads[index];
        MpiThread& thread = threads_[index];
        thread.id = slot.thread_id;
        thread.call = slot.call;
        thread.last_failed_test = slot.last_failed_test;
        const std::uint64_t advances_before = std::exchange(thread.advances, slot.advances.get());
        thread.failed_tests = slot.failed_tests.get();
        thread.collectives = slot.collectives.get();
        thread.network_events = slot.network_events.get();
        ++thread.samples;
        has_advanced = has_advanced || thread.advances != advances_before;
        if (info_of(thread.call).group == CallGroup::none) continue;
        ++thread.samples_in_call;
        if (current == MpiCall::none) current = thread.call;
    }
    if (current == MpiCall::none) return;
    seconds_in_[current] += elapsed;
    const CallGroup group = info_of(current).group;
    if (!has_advanced && group != CallGroup::init && group != CallGroup::finalize && group != CallGroup::file) {
        long_waits_ += elapsed;
    }
}

void MpiMeter::fill(RankUsage& usage, double started, double ended) const {
    if (!is_measuring()) return;
    const auto seconds = [](auto nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; };
    MpiDetail& detail = usage.mpi_detail;
    const std::int64_t init_returned = slot_.init_returned;
    if (init_returned != 0) usage.init = std::max(0.0, seconds(init_returned) - started);
    detail.init_and_finalize =
        std::max(0.0, (init_returned != 0 ? seconds(init_returned) : ended) - seconds(slot_.init_began.load()));
    double total = 0;
    for (const auto& [call, time] : seconds_in_) {
        const auto& [name, group] = info_of(call);
        if (group == CallGroup::finalize) detail.init_and_finalize += time;
        if (group == CallGroup::init || group == CallGroup::finalize) continue;
        if (group == CallGroup::file) detail.in_file_calls += time;
        detail.top_calls.push_back({.name = name, .seconds = time});
        total += time;
    }
    usage.mpi = std::clamp(ended - started - usage.init.value_or(0), 0.0, total);
    keep_longest(detail.top_calls);

    for (std::size_t index = 0; index < threads_.size(); ++index) {
        detail.napped = std::max(detail.napped, seconds(slot_.threads[index].napped_nanoseconds.get()));
    }
    detail.long_waits = long_waits_;
    detail.sleeps = slot_.mode == preload::Mode::sleep;
}

}  // namespace iolaus::insight
