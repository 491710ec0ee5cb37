// Assigns ranks to slots, in Hydra's order.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

namespace iolaus::planning {

/// Numbers every host that was named, whether or not it gets a HostId.
using HostIndex = std::uint32_t;
constexpr HostIndex launch_host_index = 0;

/// Consecutive slots, or consecutive ranks, on one host.
struct SlotRun {
    HostIndex host = 0;
    std::uint32_t count = 0;
};

/// The ranks that run on each host, by HostIndex.
using HostLoads = std::vector<std::uint32_t>;

struct Slots {
    std::vector<SlotRun> listed;
    std::unordered_map<HostIndex, std::uint32_t> limits;  ///< max_slots
    bool round_robin = false;  ///< then each host is listed once
    bool are_stated =
        false;  ///< the user or the scheduler gave a count; a bare host name has one slot by default
    bool spreads_excess = false;  ///< see SlotRules; then each host is listed once
    std::uint32_t span_width = 0;  ///< for SPAN, the objects of each host
    bool are_for_each_block = false;  ///< Open MPI's ppr: a block gets them all, whatever runs there already
    /// The slots that ppr replaced. Open MPI still passes over a host that has used them up.
    std::unordered_map<HostIndex, std::uint64_t> replaced;
    std::uint32_t numbering_width = 1;  ///< the ranks that a host numbers in its turn

    std::uint64_t total() const;
    std::uint64_t unused(const HostLoads& loads) const;
    /// Merges all the entries of each host into its first one.
    void gather();

    /// After how many ranks the order repeats; 0 where loads or limits keep it from repeating.
    std::uint64_t period(const HostLoads& loads) const;
    /// First fills every host up to the fullest one's multiple of its slots, then walks the list
    /// again and again. Adds the ranks to `order` and to `loads`. Throws Error.
    void assign_ranks(std::uint64_t ranks, HostLoads& loads, std::vector<SlotRun>& order) const;
    /// The ranks of each host if all free slots are filled and the rest of `ranks` is shared evenly.
    Slots with_excess(std::uint64_t ranks, const HostLoads& loads) const;
    /// The ranks of each host if the objects of all hosts share `ranks` evenly.
    Slots spanned(std::uint64_t ranks) const;
    /// Gives every slot one rank, whatever the hosts run already. In a round robin, a turn has `width` ranks.
    void fill_once(std::uint32_t width, HostLoads& loads, std::vector<SlotRun>& order) const;
};

}  // namespace iolaus::planning
