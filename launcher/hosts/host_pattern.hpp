// Host names with ranges, in Slurm's grammar: n[01-16], r[1-2]n[1,3-4]-ib.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace iolaus::planning {

class HostPattern {
public:
    /// Throws Error for what names no host, or more than `max_hosts`. It expands nothing.
    explicit HostPattern(std::string_view text);

    std::uint32_t count() const { return count_; }
    /// The length of the longest name.
    std::size_t longest() const { return longest_; }
    /// The last range varies fastest.
    std::vector<std::string> names() const;

private:
    struct Range {
        std::uint64_t first = 0;
        std::uint64_t last = 0;
        std::size_t width = 0;  ///< of `first` as written
    };
    struct Part {
        std::string prefix;
        std::vector<Range> ranges;
    };

    void add_part(std::string_view prefix, std::string_view ranges);
    void lengthen(std::size_t bytes);

    std::vector<Part> parts_;
    std::string suffix_;
    std::uint32_t count_ = 1;
    std::size_t longest_ = 0;
};

/// Takes the next item off a list. Commas and white space outside brackets separate; empty at the end.
std::string_view take_list_item(std::string_view& list);

/// With or without a zone, as in fe80::1%eth0.
bool is_ipv6_address(std::string_view text);

}  // namespace iolaus::planning
