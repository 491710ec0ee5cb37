// Which host runs which rank.
#pragma once

#include <vector>

#include "base/ranges.hpp"

namespace iolaus {

/// A cycle of blocks that repeats until every rank is placed, so its size does not grow with the ranks.
class RankLayout {
public:
    /// Gives `each` consecutive ranks to each of `hosts` hosts, numbered from `first_host`.
    struct Block {
        HostId first_host = 0;
        std::uint32_t hosts = 0;
        std::uint32_t each = 0;

        bool is_valid() const { return hosts > 0 && each > 0 && hosts <= UINT32_MAX - first_host; }
        IOLAUS_FIELDS(first_host, hosts, each)
    };

    /// Adds to the cycle, extending its last block where that is possible.
    void append(HostId host, std::uint32_t ranks);
    void set_size(std::uint32_t ranks) { size_ = ranks; }

    std::uint32_t size() const { return size_; }
    const std::vector<Block>& cycle() const { return cycle_; }
    HostId host_of(RankId rank) const;
    std::size_t count_on(HostId host) const;
    /// In ascending order.
    std::vector<RankId> ranks_on(HostId host) const;
    /// The hosts that run a rank.
    RangeSet hosts() const;

    bool is_valid() const { return size_ == 0 || !cycle_.empty(); }
    IOLAUS_FIELDS(cycle_, size_)

private:
    std::uint64_t cycle_length() const;

    std::vector<Block> cycle_;
    std::uint32_t size_ = 0;
};

}  // namespace iolaus
