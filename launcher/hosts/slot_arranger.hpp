// Turns a host list into slots, by applying options such as -ppn, --map-by and -order-nodes.
#pragma once

#include "launcher/hosts/host_directory.hpp"
#include "launcher/hosts/slot_rules.hpp"

namespace iolaus::planning {

class SlotArranger {
public:
    explicit SlotArranger(HostDirectory& directory) : directory_(directory) {}

    /// Enters the hosts in the directory, and leaves in `list` their slots before -ppn. Throws Error.
    Slots arrange(HostList& list, HostSource source, const BlockMapping& mapping);

    std::uint32_t assumed_cores() const { return cores_.assumed_cores(); }
    const std::string& warning() const { return warning_; }

private:
    void overwrite_slots(Slots& slots, const HostList& list, HostSource source, const BlockMapping& mapping,
                         bool is_local_job);

    HostDirectory& directory_;
    CoreCounter cores_;
    std::string warning_;
};

}  // namespace iolaus::planning
