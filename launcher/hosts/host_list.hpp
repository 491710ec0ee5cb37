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
    std::uint32_t line = 0;  ///< 0 where the list is no file
    bool states_slots = false;  ///< in a list: by a count, or by repeating the name
    std::string user;
    std::string binding;
};

struct HostList {
    std::string source;  ///< the file, option or variable, for messages
    std::vector<HostEntry> entries;

    std::uint64_t total_slots() const;
};

/// Checks each entry against the limits as it comes, and expands ranges only when all have passed.
class HostListBuilder {
public:
    explicit HostListBuilder(std::string_view source) : list_{.source = std::string(source)} {}

    /// The name may hold ranges. Throws Error.
    void add(HostEntry entry);
    /// Neighbours with one name become one entry, as in Hydra. Throws Error where there is no host.
    HostList finish();

private:
    HostList list_;
    std::uint64_t hosts_ = 0;
    std::uint64_t bytes_ = 0;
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

}  // namespace iolaus::planning
