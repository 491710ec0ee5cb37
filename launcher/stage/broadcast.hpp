// Brings one item to a set of hosts. It is read once, and each chunk crosses each link of the tree once.
#pragma once

#include "launcher/refusals.hpp"
#include "launcher/stage/catalogue.hpp"
#include "launcher/stage/progress.hpp"

namespace iolaus::stage {

class Broadcast {
public:
    /// `on_change` is called after any progress, and must not destroy the Broadcast.
    Broadcast(LauncherCore& core, std::shared_ptr<const Item> item, const RangeSet& hosts, TransferId id,
              std::uint64_t later_bytes, Callback on_change);
    /// Withdraws the offer from the hosts that do not have the item yet.
    ~Broadcast();

    void receive(HostId host, const Answer& answer);
    void receive(HostId host, const Failed& failed);

    const std::shared_ptr<const Item>& item() const { return item_; }
    const RangeSet& stored() const { return stored_; }
    const RangeSet& unfinished() const { return unfinished_; }
    const std::optional<Error>& error() const { return error_; }
    std::uint64_t bytes_sent() const { return bytes_sent_; }
    /// The hosts that it is waiting for. Empty while it waits for the item to be read, or for a pool's cache.
    RangeSet slowest() const;
    bool awaits_caches() const { return unanswered_.empty() && receivers_.empty(); }

private:
    void advance();
    void read_chunk();

    LauncherCore& core_;
    std::shared_ptr<const Item> item_;
    TransferId id_;
    Callback on_change_;

    RangeSet unanswered_;
    RangeSet wanting_;  ///< They wait for the next pass. A second is needed only if a pool's other job gave up.
    RangeSet receivers_;  ///< of this pass
    RangeSet stored_;
    RangeSet unfinished_;
    Refusals refusals_;
    std::optional<Error> error_;

    std::shared_ptr<TreeReader> reader_;  ///< null once this pass has read all
    bool is_reading_ = false;
    std::deque<RangeSet> in_flight_;  ///< for each chunk, oldest first, the hosts that have yet to write it
    std::uint64_t bytes_sent_ = 0;
    Worker worker_;
};

}  // namespace iolaus::stage
