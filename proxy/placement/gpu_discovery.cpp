#include "proxy/placement/gpu_discovery.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace iolaus::placement {
namespace {

unsigned pci_id_of(GpuVendor vendor) {
    switch (vendor) {
    case GpuVendor::nvidia: return 0x10de;
    case GpuVendor::amd: return 0x1002;
    case GpuVendor::intel: break;
    }
    return 0x8086;
}

/// hwloc names a runtime's devices "nvml0" or "ze0", and their tiles "ze0.1".
std::optional<std::uint32_t> runtime_number(hwloc_obj_t device, std::string_view prefix) {
    const std::string_view name = device->name != nullptr ? device->name : "";
    return name.starts_with(prefix) ? parse_number<std::uint32_t>(name.substr(prefix.size())) : std::nullopt;
}

Gpu gpu_at(hwloc_topology_t hwloc, hwloc_obj_t object, GpuVendor vendor) {
    Gpu gpu{.vendor = vendor, .near_cpus = cpus_near(hwloc, object)};
    if (object->type == HWLOC_OBJ_PCI_DEVICE) {
        gpu.bus_id = bus_id_of(object);
        gpu.model = object->attr->pcidev.device_id;
    }
    return gpu;
}

/// The GPUs that a vendor's runtime reported to hwloc, with the runtime's numbers.
std::vector<Gpu> read_runtime_gpus(hwloc_topology_t hwloc, GpuVendor vendor, std::string_view prefix) {
    std::vector<Gpu> gpus;
    for (hwloc_obj_t device : objects_of(hwloc, HWLOC_OBJ_OS_DEVICE)) {
        const auto number = runtime_number(device, prefix);
        if (!number) continue;
        Gpu& gpu = gpus.emplace_back(gpu_at(hwloc, device->parent, vendor));
        gpu.number = *number;
        gpu.tiles = device->io_arity;
        if (const char* uuid = hwloc_obj_get_info_by_name(device, "NVIDIAUUID")) gpu.uuid = uuid;
        if (const char* uuid = hwloc_obj_get_info_by_name(device, "AMDUUID"))
            gpu.uuid = std::string("GPU-") + uuid;
    }
    std::sort(gpus.begin(), gpus.end(),
              [](const Gpu& one, const Gpu& other) { return one.number < other.number; });
    return gpus;
}

/// The GPUs on the PCI bus, numbered in bus order.
std::vector<Gpu> read_pci_gpus(hwloc_topology_t hwloc, GpuVendor vendor) {
    constexpr unsigned display_class = 0x03;
    constexpr unsigned accelerator_class = 0x12;
    std::vector<Gpu> gpus;
    for (hwloc_obj_t device : objects_of(hwloc, HWLOC_OBJ_PCI_DEVICE)) {
        const unsigned kind = device->attr->pcidev.class_id >> 8U;
        const bool is_gpu = kind == display_class || (kind == accelerator_class && vendor == GpuVendor::amd);
        if (is_gpu && device->attr->pcidev.vendor_id == pci_id_of(vendor))
            gpus.push_back(gpu_at(hwloc, device, vendor));
    }
    std::sort(gpus.begin(), gpus.end(),
              [](const Gpu& one, const Gpu& other) { return one.bus_id < other.bus_id; });
    for (std::uint32_t number = 0; number < gpus.size(); ++number) gpus[number].number = number;
    return gpus;
}

/// Level Zero's own numbers are of no use: it shows hwloc only what our ZE_AFFINITY_MASK lets through, and
/// by default each tile as a device. So it only tells how many tiles each model has.
std::vector<Gpu> read_intel_gpus(hwloc_topology_t hwloc) {
    std::vector<Gpu> reported = read_runtime_gpus(hwloc, GpuVendor::intel, "ze");
    std::map<std::string, std::uint32_t> tiles_on_bus;
    std::map<std::uint32_t, std::uint32_t> tiles_of_model;
    for (const Gpu& gpu : reported) {
        if (gpu.bus_id.empty()) return reported;
        tiles_on_bus[gpu.bus_id] += std::max(gpu.tiles, 1U);
        tiles_of_model[gpu.model] = std::max(tiles_of_model[gpu.model], tiles_on_bus[gpu.bus_id]);
    }
    std::vector<Gpu> gpus;
    for (Gpu& gpu : read_pci_gpus(hwloc, GpuVendor::intel)) {
        if (!reported.empty() && !tiles_of_model.contains(gpu.model)) continue;
        gpu.number = static_cast<std::uint32_t>(gpus.size());
        if (!reported.empty() && tiles_of_model[gpu.model] > 1) gpu.tiles = tiles_of_model[gpu.model];
        gpus.push_back(std::move(gpu));
    }
    return gpus.empty() ? reported : gpus;
}

}  // namespace

std::vector<Gpu> read_gpus(hwloc_topology_t hwloc) {
    for (const std::vector<Gpu>& gpus : {
             read_runtime_gpus(hwloc, GpuVendor::nvidia, "nvml"),
             read_pci_gpus(hwloc, GpuVendor::nvidia),
             read_runtime_gpus(hwloc, GpuVendor::nvidia, "cuda"),
             read_runtime_gpus(hwloc, GpuVendor::amd, "rsmi"),
             read_pci_gpus(hwloc, GpuVendor::amd),
             read_intel_gpus(hwloc),
         }) {
        if (!gpus.empty()) return gpus;
    }
    return {};
}

}  // namespace iolaus::placement
