#include "proxy/placement/hwloc_objects.hpp"

#include <fmt/core.h>

namespace iolaus::placement {

RangeSet members_of(hwloc_const_bitmap_t bitmap) {
    RangeSet set;
    for (int bit = IOLAUS_HWLOC(bitmap_first)(bitmap); bit >= 0; bit = IOLAUS_HWLOC(bitmap_next)(bitmap, bit)) {
        set.add(static_cast<std::uint32_t>(bit));
    }
    return set;
}

std::vector<hwloc_obj_t> objects_of(hwloc_topology_t hwloc, hwloc_obj_type_t type) {
    std::vector<hwloc_obj_t> objects;
    const int depth = IOLAUS_HWLOC(get_type_depth)(hwloc, type);
    if (depth == HWLOC_TYPE_DEPTH_UNKNOWN || depth == HWLOC_TYPE_DEPTH_MULTIPLE) return objects;
    for (hwloc_obj_t at = IOLAUS_HWLOC(get_obj_by_depth)(hwloc, depth, 0); at != nullptr;
         at = at->next_cousin) {
        objects.push_back(at);
    }
    return objects;
}

RangeSet cpus_near(hwloc_topology_t hwloc, hwloc_obj_t device) {
    return members_of(hwloc_get_non_io_ancestor_obj(hwloc, device)->cpuset);
}

std::string bus_id_of(hwloc_obj_t pci_device) {
    const auto& pci = pci_device->attr->pcidev;
    return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", +pci.domain, +pci.bus, +pci.dev, +pci.func);
}

}  // namespace iolaus::placement
