// The order of one job's ranks over the hosts, built block by block.
#pragma once

#include "launcher/hosts/request.hpp"
#include "launcher/hosts/slots.hpp"

namespace iolaus::planning {

/// It works on a copy of the loads, so a job that is refused changes nothing. Its functions throw Error.
class RankOrder {
public:
    RankOrder(HostLoads loads, RankNumbering numbering) : loads_(std::move(loads)), numbering_(numbering) {}

    /// The slots that neither running jobs nor earlier blocks have taken.
    std::uint64_t unused(const Slots& slots);
    /// A block with the same `slots` as the last carries on where that stopped. They must outlive this.
    void add(const Slots& slots, std::uint64_t ranks);

    std::uint32_t size() const { return size_; }
    /// After finish(): whether ranks outnumbered slots that have `spreads_excess` set.
    bool exceeds_slots() const { return exceeds_slots_; }
    /// The order, up to the point where it starts to repeat.
    std::vector<SlotRun> finish();

private:
    void switch_to(const Slots& slots);
    void count_visits();
    void assign_pending();

    HostLoads loads_;
    RankNumbering numbering_;
    std::vector<SlotRun> order_;
    const Slots* slots_ = nullptr;
    std::uint64_t pending_ = 0;  ///< ranks for `slots_` that are not yet in `order_`
    std::uint64_t visits_ = 0;
    std::uint32_t size_ = 0;
    bool exceeds_slots_ = false;
};

}  // namespace iolaus::planning
