// A host's hardware as a plain value, so that placement is a pure function. CPUs go by their OS numbers.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/ranges.hpp"

namespace iolaus::placement {

enum class Level : std::uint8_t {
    machine,
    package,
    die,
    numa,
    l5,
    l4,
    l3,
    l2,
    l1,
    l3i,
    l2i,
    l1i,
    core,
    hwthread
};

/// One object of a level.
struct Domain {
    std::uint32_t number = 0;  ///< hwloc's logical index, as lstopo shows it
    RangeSet cpus;
    bool is_whole = true;  ///< false if restricted_to() removed some of its CPUs
};

struct MemoryNode {
    std::uint32_t os_number = 0;
    RangeSet near_cpus;
};

/// In the order of preference, if a host has GPUs of several vendors.
enum class GpuVendor : std::uint8_t { nvidia, amd, intel };

struct Gpu {
    GpuVendor vendor = GpuVendor::nvidia;
    std::uint32_t number = 0;  ///< among its vendor's
    std::uint32_t tiles = 0;  ///< 0 if it is not divided, or hwloc cannot tell
    RangeSet near_cpus;
    std::string bus_id;  ///< "0000:3b:00.0"; empty if unknown
    std::uint32_t model = 0;  ///< the PCI device ID
    std::string uuid;  ///< starts with "GPU-"; empty if unknown
    bool is_accessible = true;  ///< whether this process may open it
};

struct Device {
    enum class Kind : std::uint8_t { pci, network, fabric };
    Kind kind = Kind::pci;
    std::string name;  ///< "0000:3b:00.0", "eth0", "mlx5_0"
    RangeSet near_cpus;
};

struct Topology {
    bool is_this_machine = false;
    RangeSet cpus;
    std::map<Level, std::vector<Domain>> levels;  ///< each in topology order
    std::vector<MemoryNode> memory_nodes;
    std::vector<RangeSet> speed_classes;  ///< the fastest first; empty where all CPUs are alike
    std::vector<Gpu> gpus;  ///< of one vendor, by number
    std::vector<Device> devices;

    /// Empty where the host has no such objects.
    const std::vector<Domain>& at(Level level) const;
    /// The numbers of the level's objects that hold any of the CPUs.
    RangeSet numbers_of(Level level, const RangeSet& some_cpus) const;
    /// Returns a copy with only the allowed CPUs, and without the objects that have none of them.
    Topology restricted_to(const RangeSet& allowed) const;
};

inline bool overlap(const RangeSet& one, const RangeSet& other) {
    return !one.intersection(other).empty();
}

inline RangeSet without(RangeSet set, const RangeSet& removed) {
    set.remove(removed);
    return set;
}

}  // namespace iolaus::placement
