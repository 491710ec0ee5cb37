#include "proxy/placement/discovery.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>

#include "base/error.hpp"
#include "base/log.hpp"
#include "proxy/placement/gpu_discovery.hpp"

namespace iolaus::placement {
namespace {

constexpr std::array<std::pair<Level, hwloc_obj_type_t>, 14> hwloc_types = {{
    {Level::machine, HWLOC_OBJ_MACHINE},
    {Level::package, HWLOC_OBJ_PACKAGE},
    {Level::die, HWLOC_OBJ_DIE},
    {Level::numa, HWLOC_OBJ_NUMANODE},
    {Level::l5, HWLOC_OBJ_L5CACHE},
    {Level::l4, HWLOC_OBJ_L4CACHE},
    {Level::l3, HWLOC_OBJ_L3CACHE},
    {Level::l2, HWLOC_OBJ_L2CACHE},
    {Level::l1, HWLOC_OBJ_L1CACHE},
    {Level::l3i, HWLOC_OBJ_L3ICACHE},
    {Level::l2i, HWLOC_OBJ_L2ICACHE},
    {Level::l1i, HWLOC_OBJ_L1ICACHE},
    {Level::core, HWLOC_OBJ_CORE},
    {Level::hwthread, HWLOC_OBJ_PU},
}};

void load_hwloc(hwloc_topology_t hwloc, Detail detail) {
    // The x86 backend visits every CPU, outside our mask too, and adds nothing that Linux does not tell.
    IOLAUS_HWLOC(topology_set_components)(hwloc, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    IOLAUS_HWLOC(topology_set_icache_types_filter)(hwloc, HWLOC_TYPE_FILTER_KEEP_ALL);
    // Ranks are given this topology too, and MPICH looks up devices that hwloc does not count as important.
    if (detail != Detail::cpus) IOLAUS_HWLOC(topology_set_io_types_filter)(hwloc, HWLOC_TYPE_FILTER_KEEP_ALL);
    if (IOLAUS_HWLOC(topology_load)(hwloc) != 0) fail_errno("hwloc cannot read the topology");
}

/// Puts each CPU in at most one domain, so NUMA nodes of high-bandwidth or far memory are left out.
std::vector<Domain> read_level(hwloc_topology_t hwloc, hwloc_obj_type_t type) {
    std::vector<Domain> domains;
    RangeSet seen;
    for (hwloc_obj_t object : objects_of(hwloc, type)) {
        RangeSet cpus = members_of(object->cpuset);
        if (cpus.empty() || overlap(cpus, seen)) continue;
        seen.add(cpus);
        domains.push_back({.number = object->logical_index, .cpus = std::move(cpus)});
    }
    return domains;
}

std::vector<RangeSet> read_speed_classes([[maybe_unused]] hwloc_topology_t hwloc) {
    std::vector<RangeSet> classes;
#if HWLOC_API_VERSION >= 0x20400
    const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> cpus(IOLAUS_HWLOC(bitmap_alloc)(),
                                                                         IOLAUS_HWLOC(bitmap_free));
    for (int kind = IOLAUS_HWLOC(cpukinds_get_nr)(hwloc, 0) - 1; cpus && kind >= 0; --kind) {
        int ranking = -1;
        const auto get_info = IOLAUS_HWLOC(cpukinds_get_info);
        get_info(hwloc, static_cast<unsigned>(kind), cpus.get(), &ranking, nullptr, nullptr, 0);
        if (ranking >= 0) classes.push_back(members_of(cpus.get()));
    }
#endif
    return classes;
}

std::vector<Device> read_devices(hwloc_topology_t hwloc) {
    std::vector<Device> devices;
    for (hwloc_obj_t object : objects_of(hwloc, HWLOC_OBJ_PCI_DEVICE)) {
        devices.push_back({Device::Kind::pci, bus_id_of(object), cpus_near(hwloc, object)});
    }
    for (hwloc_obj_t object : objects_of(hwloc, HWLOC_OBJ_OS_DEVICE)) {
        const auto type = object->attr->osdev.type;
        const bool is_fabric = type == HWLOC_OBJ_OSDEV_OPENFABRICS;
        if (object->name == nullptr || (!is_fabric && type != HWLOC_OBJ_OSDEV_NETWORK)) continue;
        devices.push_back(
            {is_fabric ? Device::Kind::fabric : Device::Kind::network, object->name, cpus_near(hwloc, object)});
    }
    return devices;
}

Topology read_topology(hwloc_topology_t hwloc) {
    Topology topology{.is_this_machine = IOLAUS_HWLOC(topology_is_thissystem)(hwloc) != 0,
                      .cpus = members_of(IOLAUS_HWLOC(topology_get_topology_cpuset)(hwloc)),
                      .speed_classes = read_speed_classes(hwloc),
                      .gpus = read_gpus(hwloc),
                      .devices = read_devices(hwloc)};
    for (const auto& [level, type] : hwloc_types) topology.levels[level] = read_level(hwloc, type);
    // Some virtual machines name no cores.
    if (topology.at(Level::core).empty()) topology.levels[Level::core] = topology.at(Level::hwthread);
    for (hwloc_obj_t node : objects_of(hwloc, HWLOC_OBJ_NUMANODE)) {
        topology.memory_nodes.push_back({node->os_index, members_of(node->cpuset)});
    }
    return topology;
}

std::mutex host_discovery_mutex;

/// The caller holds the mutex. The host is read again only for more detail.
const Discovery& discover_host(Detail detail) {
    static std::optional<Discovery> host;
    if (!host || host->detail() < detail) {
        host.emplace(detail);  // This destroys the old topology first, or hwloc would not look for plugins.
        trace("loaded the topology: CPUs {}", host->topology().cpus.text());
    }
    return *host;
}

}  // namespace

Discovery::Discovery(Detail detail)
    : detail_(detail), hwloc_(start_hwloc(detail == Detail::gpus), IOLAUS_HWLOC(topology_destroy)) {
    load_hwloc(hwloc_.get(), detail);
    topology_ = read_topology(hwloc_.get());
}

bool Discovery::export_xml(const std::string& path) const {
    return IOLAUS_HWLOC(topology_export_xml)(hwloc_.get(), path.c_str(), 0) == 0;
}

const Topology& host_topology(Detail detail) {
    const std::lock_guard lock(host_discovery_mutex);
    static std::map<Detail, Topology> topologies;
    const Discovery& host = discover_host(detail);
    return topologies.try_emplace(host.detail(), host.topology()).first->second;
}

bool export_host_topology(Detail detail, const std::string& path) {
    const std::lock_guard lock(host_discovery_mutex);
    return discover_host(detail).export_xml(path);
}

bool topology_is_overridden() {
    constexpr std::array variables = {"HWLOC_SYNTHETIC", "HWLOC_XMLFILE", "HWLOC_FSROOT"};
    return std::any_of(variables.begin(), variables.end(),
                       [](const char* name) { return std::getenv(name) != nullptr; });
}

}  // namespace iolaus::placement
