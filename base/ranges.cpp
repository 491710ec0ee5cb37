#include "base/ranges.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace iolaus {

RangeSet::RangeSet(std::initializer_list<std::uint32_t> members) {
    for (const std::uint32_t member : members) add(member);
}

RangeSet RangeSet::counting(std::uint32_t first, std::uint32_t count) {
    RangeSet set;
    if (count > 0) set.add(first, first + count - 1);
    return set;
}

std::optional<RangeSet> RangeSet::parse(std::string_view text) {
    RangeSet set;
    if (text.empty()) return set;
    for (const std::string_view piece : split(text, ',')) {
        const std::size_t dash = piece.find('-');
        const auto first = parse_number<std::uint32_t>(piece.substr(0, dash));
        const auto last = dash == piece.npos ? first : parse_number<std::uint32_t>(piece.substr(dash + 1));
        if (!first || !last || *last < *first) return std::nullopt;
        set.add(*first, *last);
    }
    return set;
}

void RangeSet::add(std::uint32_t first, std::uint32_t last) {
    const auto begin = std::partition_point(ranges_.begin(), ranges_.end(), [&](const Range& range) {
        return std::uint64_t{range.last} + 1 < first;
    });
    auto end = begin;
    for (; end != ranges_.end() && end->first <= std::uint64_t{last} + 1; ++end) {
        first = std::min(first, end->first);
        last = std::max(last, end->last);
    }
    if (begin == end) {
        ranges_.insert(begin, {first, last});
    } else {
        *begin = {first, last};
        ranges_.erase(begin + 1, end);
    }
}

void RangeSet::add(const RangeSet& other) {
    for (const Range& range : other.ranges_) add(range.first, range.last);
}

void RangeSet::remove(const RangeSet& other) {
    for (const Range& cut : other.ranges_) {
        const auto begin = std::partition_point(ranges_.begin(), ranges_.end(),
                                                [&](const Range& range) { return range.last < cut.first; });
        const auto end = std::partition_point(begin, ranges_.end(),
                                              [&](const Range& range) { return range.first <= cut.last; });
        if (begin == end) continue;
        const Range touched{begin->first, (end - 1)->last};
        auto gap = ranges_.erase(begin, end);
        if (touched.last > cut.last) gap = ranges_.insert(gap, {cut.last + 1, touched.last});
        if (touched.first < cut.first) ranges_.insert(gap, {touched.first, cut.first - 1});
    }
}

RangeSet RangeSet::intersection(const RangeSet& other) const {
    RangeSet common;
    auto ours = ranges_.begin();
    auto theirs = other.ranges_.begin();
    while (ours != ranges_.end() && theirs != other.ranges_.end()) {
        const Range overlap{std::max(ours->first, theirs->first), std::min(ours->last, theirs->last)};
        if (overlap.first <= overlap.last) common.ranges_.push_back(overlap);
        ++(ours->last < theirs->last ? ours : theirs);
    }
    return common;
}

bool RangeSet::contains(std::uint32_t member) const {
    const auto found = std::partition_point(ranges_.begin(), ranges_.end(),
                                            [&](const Range& range) { return range.last < member; });
    return found != ranges_.end() && found->first <= member;
}

std::size_t RangeSet::size() const {
    std::size_t total = 0;
    for (const Range& range : ranges_) total += std::size_t{range.last} - range.first + 1;
    return total;
}

std::vector<std::uint32_t> RangeSet::members() const {
    std::vector<std::uint32_t> all;
    for (const Range& range : ranges_) {
        for (std::uint64_t member = range.first; member <= range.last; ++member) {
            all.push_back(static_cast<std::uint32_t>(member));
        }
    }
    return all;
}

std::string RangeSet::text() const {
    std::string text;
    for (const Range& range : ranges_) {
        text += fmt::format("{}{}", text.empty() ? "" : ",", range.first);
        if (range.last > range.first) text += fmt::format("-{}", range.last);
    }
    return text;
}

bool RangeSet::is_valid() const {
    std::uint64_t lowest_first = 0;
    for (const Range& range : ranges_) {
        if (range.first < lowest_first || range.last < range.first) return false;
        lowest_first = std::uint64_t{range.last} + 2;
    }
    return true;
}

std::string name_ranks(const RangeSet& ranks) {
    constexpr std::size_t longest = 80;
    const std::string text = ranks.text();
    if (ranks.size() == 1) return "rank " + text;
    if (text.size() <= longest) return "ranks " + text;
    return fmt::format("ranks {},... ({} in all)", text.substr(0, text.rfind(',', longest)), ranks.size());
}

std::string of_spawned_job(JobId job) {
    return number_of(job) == 0 ? "" : fmt::format(" of spawned job {}", number_of(job));
}

}  // namespace iolaus
