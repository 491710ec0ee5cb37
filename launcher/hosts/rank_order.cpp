#include "launcher/hosts/rank_order.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "launcher/hosts/limits.hpp"

namespace iolaus::planning {

std::uint64_t RankOrder::unused(const Slots& slots) {
    switch_to(slots);
    count_visits();
    const std::uint64_t before = slots.unused(loads_);
    return before - std::min(before, pending_);
}

void RankOrder::add(const Slots& slots, std::uint64_t ranks) {
    if (size_ + ranks > max_job_ranks)
        fail("{} ranks are more than the limit of {}", size_ + ranks, max_job_ranks);
    switch_to(slots);
    pending_ += ranks;
    size_ += static_cast<std::uint32_t>(ranks);
}

std::vector<SlotRun> RankOrder::finish() {
    if (pending_ > 0 && order_.empty() && numbering_ == RankNumbering::as_mapped) {
        if (const std::uint64_t period = slots_->period(loads_); period != 0)
            pending_ = std::min(pending_, period);
    }
    assign_pending();
    return std::move(order_);
}

void RankOrder::switch_to(const Slots& slots) {
    if (&slots != slots_ || slots.are_for_each_block || slots.spreads_excess) assign_pending();
    slots_ = &slots;
}

void RankOrder::count_visits() {
    visits_ += slots_->listed.size();
    if (visits_ <= max_host_visits) return;
    fail("the blocks search more than the limit of {} hosts for free slots; give each block a short -host list",
         max_host_visits);
}

void RankOrder::assign_pending() {
    if (pending_ == 0) return;
    count_visits();
    const bool has_excess =
        slots_->spreads_excess && slots_->limits.empty() && pending_ > slots_->unused(loads_);
    exceeds_slots_ |= has_excess;
    if (numbering_ == RankNumbering::as_mapped && !has_excess && slots_->span_width == 0) {
        slots_->assign_ranks(pending_, loads_, order_);
    } else {
        // First find how many ranks each host gets, and then number them.
        Slots shares;
        if (slots_->span_width > 0) {
            shares = slots_->spanned(pending_);
            for (std::size_t i = 0; i < shares.listed.size(); ++i) {
                exceeds_slots_ |= shares.listed[i].count > slots_->listed[i].count;
            }
        } else if (has_excess) {
            shares = slots_->with_excess(pending_, loads_);
        } else {
            slots_->assign_ranks(pending_, loads_, shares.listed);
            shares.gather();
            for (const SlotRun& share : shares.listed) loads_[share.host] -= share.count;
        }
        if (numbering_ != RankNumbering::as_mapped) shares.round_robin = numbering_ == RankNumbering::by_host;
        shares.fill_once(numbering_ == RankNumbering::by_host ? slots_->numbering_width : 1, loads_, order_);
    }
    for (const auto& [host, count] : slots_->replaced) exceeds_slots_ |= loads_[host] > count;
    pending_ = 0;
}

}  // namespace iolaus::planning
