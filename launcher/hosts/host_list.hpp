// Hosts and their slots, in the order in which they were listed.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace iolaus::planning {

struct HostEntry {
    std::string name;
    std::uint32_t slots = 1;
    std::uint32_t max_slots = 0;  ///< the most ranks that the host may run; 0: any number
    std::uint32_t line = 0;  ///< 0 if the list is not from a file
    std::uint32_t mentions = 1;  ///< how many neighbouring lines or items were merged into this entry
    bool states_slots = false;  ///< the user gave a count, or repeated the name
    std::string user;
    std::string binding;
};

struct HostList {
    std::string source;  ///< the file, option or variable, for messages
    std::vector<HostEntry> entries;

    std::uint64_t total_slots() const;
};

/// The size that host lists have once their ranges are expanded.
struct HostListSize {
    std::uint64_t hosts = 0;
    std::uint64_t bytes = 0;

    /// Throws Error if the sum is over a limit.
    void add(HostListSize more);
};

/// Checks each entry against the limits as it is added, and expands ranges only when all have passed.
class HostListBuilder {
public:
    explicit HostListBuilder(std::string_view source) : list_{.source = std::string(source)} {}

    HostListSize size() const { return size_; }
    /// The name may contain ranges. Throws Error.
    void add(HostEntry entry);
    /// Neighbours with one name become one entry, as in Hydra. Throws Error where there is no host.
    HostList finish();

private:
    HostList list_;
    HostListSize size_;
};

/// Equal for every spelling of a name: letter case and a final dot make no difference.
std::string host_key(std::string_view name);

// These throw Error.
std::uint32_t parse_slots(std::string_view text);
std::string parse_user(std::string_view text);
/// `[USER@]HOST[:SLOTS]`. The slots are 0 where none are given.
HostEntry parse_host_item(std::string_view text);
/// `a,b:4,n[01-16]:2`.
HostList parse_host_list(std::string_view text, std::string_view source);
/// Checks such a list without expanding it.
HostListSize measure_host_list(std::string_view text, std::string_view source);

}  // namespace iolaus::planning
