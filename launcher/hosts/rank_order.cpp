#include "launcher/hosts/rank_order.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "launcher/hosts/limits.hpp"

namespace iolaus::planning {

std::uint64_t RankOrder::unused(const Slots& slots) {
    switch_to(slots);
    const std::uint64_t before = slots.unused(loads_);
    return before - std::min(before, waiting_);
}

void RankOrder::add(const Slots& slots, std::uint64_t ranks) {
    if (size_ + ranks > max_job_ranks)
        fail("{} ranks are more than the limit of {}", size_ + ranks, max_job_ranks);
    switch_to(slots);
    waiting_ += ranks;
    size_ += static_cast<std::uint32_t>(ranks);
}

std::vector<SlotRun> RankOrder::finish() {
    if (waiting_ > 0 && order_.empty() && numbering_ == RankNumbering::as_mapped) {
        if (const std::uint64_t period = slots_->period(loads_); period != 0)
            waiting_ = std::min(waiting_, period);
    }
    deal_waiting();
    return std::move(order_);
}

void RankOrder::switch_to(const Slots& slots) {
    if (&slots != slots_) deal_waiting();
    slots_ = &slots;
}

void RankOrder::deal_waiting() {
    if (waiting_ == 0) return;
    if (numbering_ == RankNumbering::as_mapped) {
        slots_->assign_ranks(waiting_, loads_, order_);
    } else {
        // Deal twice: first to learn each host's share, then to number the ranks within the shares.
        Slots shares{.round_robin = numbering_ == RankNumbering::by_host};
        slots_->assign_ranks(waiting_, loads_, shares.listed);
        shares.gather();
        HostLoads idle(loads_.size());
        shares.assign_ranks(waiting_, idle, order_);
    }
    waiting_ = 0;
}

}  // namespace iolaus::planning
