// The part of a barrier that happens on one host.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "base/ranges.hpp"

namespace iolaus::pmi {

/// A rank's threads may enter again before a round is over. Each entry counts towards the next round.
class LocalBarrier {
public:
    using Release = std::function<void()>;

    /// `members` are the ranks of this host that take part.
    explicit LocalBarrier(RangeSet members) : members_(std::move(members)) {}

    void enter(RankId rank, Release release);
    /// The rank has died, so no round waits for it.
    void exclude(RankId rank);
    /// The waiters of the oldest round, once all members are in it.
    std::optional<std::vector<Release>> take_full_round();
    bool is_idle() const { return rounds_.empty(); }

private:
    struct Round {
        RangeSet missing;
        std::vector<Release> waiters;
    };

    RangeSet members_;
    std::deque<Round> rounds_;
};

}  // namespace iolaus::pmi
