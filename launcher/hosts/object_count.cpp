#include "launcher/hosts/object_count.hpp"

#include <algorithm>
#include <memory>

#include "base/affinity.hpp"
#include "base/error.hpp"
#include "base/hwloc_library.hpp"

namespace iolaus::planning {
namespace {

void restrict_to_own_cpus(hwloc_topology_t topology) {
    if (IOLAUS_HWLOC(topology_is_thissystem)(topology) == 0) return;
    const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> mask(IOLAUS_HWLOC(bitmap_alloc)(),
                                                                         IOLAUS_HWLOC(bitmap_free));
    if (!mask || IOLAUS_HWLOC(get_cpubind)(topology, mask.get(), HWLOC_CPUBIND_THREAD) != 0 ||
        IOLAUS_HWLOC(topology_restrict)(topology, mask.get(), HWLOC_RESTRICT_FLAG_REMOVE_CPULESS) != 0) {
        fail_errno("cannot find the CPUs that mpiexec may use");
    }
}

}  // namespace

std::uint32_t count_objects(const std::string& object, bool within_mask) {
    hwloc_obj_type_t type = HWLOC_OBJ_PU;
    if (object != "hwthread" && IOLAUS_HWLOC(type_sscanf)(object.c_str(), &type, nullptr, 0) != 0) {
        fail("ppr cannot count '{}'; use node, package, numa, l3cache, core or hwthread", object);
    }
    hwloc_topology_t topology = start_hwloc(false);
    const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(topology,
                                                                            IOLAUS_HWLOC(topology_destroy));
    if (IOLAUS_HWLOC(topology_load)(topology) != 0) fail_errno("cannot read this host's topology");
    if (within_mask) restrict_to_own_cpus(topology);

    const unsigned count =
        IOLAUS_HWLOC(get_nbobjs_by_depth)(topology, IOLAUS_HWLOC(get_type_depth)(topology, type));
    if (count == 0) fail("ppr finds no {} on this host; use another object, or -ppn", object);
    return count;
}

std::uint32_t usable_cpu_count() {
    return std::max(static_cast<std::uint32_t>(affinity_of(0).size()), 1U);
}

}  // namespace iolaus::planning
