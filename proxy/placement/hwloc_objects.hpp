// Reading the objects of a loaded hwloc topology.
#pragma once

#include "base/hwloc_library.hpp"
#include "proxy/placement/topology.hpp"

namespace iolaus::placement {

RangeSet members_of(hwloc_const_bitmap_t bitmap);
std::vector<hwloc_obj_t> objects_of(hwloc_topology_t hwloc, hwloc_obj_type_t type);
RangeSet cpus_near(hwloc_topology_t hwloc, hwloc_obj_t device);
/// Returns text such as "0000:3b:00.0".
std::string bus_id_of(hwloc_obj_t pci_device);

}  // namespace iolaus::placement
