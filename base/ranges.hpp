// Sets of ranks, hosts or CPUs, kept as ranges so that a million in a row cost no more than one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/wire.hpp"

namespace iolaus {

using JobId = std::uint32_t;  ///< an attempt under --restarts, and a job's number within that attempt
using RankId = std::uint32_t;  ///< a rank in its own job
using HostId = std::uint32_t;  ///< 0 is the launch host, whether or not it runs ranks

constexpr unsigned job_number_bits = 22;
constexpr std::uint32_t most_attempts = 1U << (32 - job_number_bits);

constexpr JobId first_job_of(std::uint32_t attempt) {
    return attempt << job_number_bits;
}
constexpr std::uint32_t attempt_of(JobId job) {
    return job >> job_number_bits;
}
/// 0 is the job on the command line, and spawned jobs follow.
constexpr std::uint32_t number_of(JobId job) {
    return job - first_job_of(attempt_of(job));
}

class RangeSet {
public:
    struct Range {
        std::uint32_t first = 0;
        std::uint32_t last = 0;
        bool operator==(const Range&) const = default;
        IOLAUS_FIELDS(first, last)
    };

    RangeSet() = default;
    RangeSet(std::initializer_list<std::uint32_t> members);
    static RangeSet counting(std::uint32_t first, std::uint32_t count);
    /// Reads "0-2,5". The empty text is the empty set.
    static std::optional<RangeSet> parse(std::string_view text);

    void add(std::uint32_t member) { add(member, member); }
    void add(std::uint32_t first, std::uint32_t last);
    void add(const RangeSet& other);
    void remove(const RangeSet& other);
    RangeSet intersection(const RangeSet& other) const;

    bool contains(std::uint32_t member) const;
    bool empty() const { return ranges_.empty(); }
    std::size_t size() const;
    std::uint32_t front() const { return ranges_.front().first; }
    std::uint32_t back() const { return ranges_.back().last; }
    const std::vector<Range>& ranges() const { return ranges_; }
    std::vector<std::uint32_t> members() const;
    /// "0-2,5".
    std::string text() const;

    bool operator==(const RangeSet&) const = default;
    bool is_valid() const;
    IOLAUS_FIELDS(ranges_)

private:
    std::vector<Range> ranges_;  // sorted, and neither overlapping nor adjacent
};

/// "rank 3", or "ranks 0-2,5". A very long list is cut short.
std::string name_ranks(const RangeSet& ranks);
/// What follows the name of a rank: nothing, or " of spawned job 2".
std::string of_spawned_job(JobId job);

}  // namespace iolaus
