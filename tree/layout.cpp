#include "tree/layout.hpp"

#include <algorithm>

namespace iolaus {

void RankLayout::append(HostId host, std::uint32_t ranks) {
    if (ranks == 0) return;
    if (!cycle_.empty() && cycle_.back().first_host + cycle_.back().hosts - 1 == host) {
        // More for the last host: take it off its block, and add it again with the sum.
        ranks += cycle_.back().each;
        if (--cycle_.back().hosts == 0) cycle_.pop_back();
    }
    if (!cycle_.empty() && cycle_.back().each == ranks &&
        cycle_.back().first_host + cycle_.back().hosts == host) {
        ++cycle_.back().hosts;
    } else {
        cycle_.push_back({host, 1, ranks});
    }
}

std::uint64_t RankLayout::cycle_length() const {
    std::uint64_t length = 0;
    for (const Block& block : cycle_) length += std::uint64_t{block.hosts} * block.each;
    return length;
}

HostId RankLayout::host_of(RankId rank) const {
    std::uint64_t offset = rank % std::max<std::uint64_t>(cycle_length(), 1);
    for (const Block& block : cycle_) {
        const std::uint64_t length = std::uint64_t{block.hosts} * block.each;
        if (offset < length) return block.first_host + static_cast<HostId>(offset / block.each);
        offset -= length;
    }
    return 0;
}

std::size_t RankLayout::count_on(HostId host) const {
    const std::uint64_t length = std::max<std::uint64_t>(cycle_length(), 1);
    const std::uint64_t in_last_cycle = size_ % length;
    std::uint64_t count = 0;
    std::uint64_t start = 0;
    for (const Block& block : cycle_) {
        if (host >= block.first_host && host - block.first_host < block.hosts) {
            const std::uint64_t first = start + std::uint64_t{host - block.first_host} * block.each;
            count += size_ / length * block.each + std::clamp(in_last_cycle, first, first + block.each) - first;
        }
        start += std::uint64_t{block.hosts} * block.each;
    }
    return count;
}

std::vector<RankId> RankLayout::ranks_on(HostId host) const {
    std::vector<RankId> ranks;
    for (std::uint64_t start = 0; start < size_;) {
        for (const Block& block : cycle_) {
            if (host >= block.first_host && host - block.first_host < block.hosts) {
                const std::uint64_t first = start + std::uint64_t{host - block.first_host} * block.each;
                const std::uint64_t end = std::min<std::uint64_t>(first + block.each, size_);
                for (std::uint64_t rank = first; rank < end; ++rank) ranks.push_back(static_cast<RankId>(rank));
            }
            start += std::uint64_t{block.hosts} * block.each;
        }
        if (ranks.empty()) break;  // later cycles are alike
    }
    return ranks;
}

RangeSet RankLayout::hosts() const {
    RangeSet used;
    std::uint64_t left = size_;
    for (const Block& block : cycle_) {
        const std::uint64_t reached =
            std::min<std::uint64_t>(block.hosts, (left + block.each - 1) / block.each);
        used.add(RangeSet::counting(block.first_host, static_cast<std::uint32_t>(reached)));
        left -= std::min(left, reached * block.each);
    }
    return used;
}

}  // namespace iolaus
