#include "proxy/placement/visible_gpus.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "proxy/gpu_lists.hpp"
#include "proxy/placement/gpu_numbering.hpp"

namespace iolaus::placement {
namespace {

constexpr const char* cuda_list = "CUDA_VISIBLE_DEVICES";
constexpr const char* hip_list = "HIP_VISIBLE_DEVICES";
constexpr const char* rocr_list = "ROCR_VISIBLE_DEVICES";
constexpr const char* level_zero_list = "ZE_AFFINITY_MASK";
constexpr const char* opencl_list = "GPU_DEVICE_ORDINAL";
constexpr const char* level_zero_mode = "ZE_FLAT_DEVICE_HIERARCHY";

bool is_set_by(const VisibleGpus& visible, std::string_view variable) {
    return std::find(visible.variables.begin(), visible.variables.end(), variable) != visible.variables.end();
}

VisibleGpus list_all(const std::vector<Gpu>& gpus) {
    VisibleGpus visible{.source = "found by hwloc", .variables = {cuda_list}};
    for (const Gpu& gpu : gpus) visible.devices.push_back({std::to_string(gpu.number), gpu});
    if (gpus.empty()) return visible;
    if (gpus.front().vendor == GpuVendor::amd) visible.variables = {hip_list};
    if (gpus.front().vendor == GpuVendor::intel) visible.variables = {level_zero_list};
    return visible;
}

VisibleGpus read_list(std::vector<Gpu> gpus, const Environment& environment,
                      std::vector<std::string> variables) {
    VisibleGpus visible{.source = variables.front()};
    visible.variables = std::move(variables);
    const std::optional<std::string> list = environment.get(visible.source);
    std::erase_if(visible.variables, [&](const std::string& name) { return environment.get(name) != list; });
    const auto outer_list = environment.get(rocr_list);
    if (!gpus.empty() && gpus.front().vendor == GpuVendor::amd && outer_list && visible.source != rocr_list) {
        gpus = select_gpus(gpus, split_gpu_list(*outer_list));
    }
    for (const std::string& name : split_gpu_list(list.value_or("")))
        visible.devices.push_back({name, find_gpu(gpus, name)});
    return visible;
}

/// By default CUDA puts the fastest GPU first. That is bus order only if all are of one model.
void apply_cuda_order(VisibleGpus& visible, const std::vector<Gpu>& gpus, const Environment& environment) {
    const auto order = environment.get("CUDA_DEVICE_ORDER");
    if (order ? *order == "PCI_BUS_ID" : visible.settings.has("CUDA_DEVICE_ORDER")) return;
    const auto is_other_model = [&](const Gpu& gpu) { return gpu.model != gpus.front().model; };
    if (std::none_of(gpus.begin(), gpus.end(), is_other_model) || gpus.front().vendor != GpuVendor::nvidia)
        return;
    for (VisibleGpu& device : visible.devices) {
        if (parse_number<std::uint32_t>(device.name)) device.gpu.reset();
    }
}

/// Replaces each whole GPU by its tiles, named as Level Zero's `is_flat` or composite mode names them.
void split_into_tiles(VisibleGpus& visible, const std::vector<Gpu>& gpus, bool is_flat) {
    for (VisibleGpu& device : std::exchange(visible.devices, {})) {
        if (!device.gpu || device.name.find('.') != device.name.npos || (device.gpu->tiles == 0 && !is_flat)) {
            visible.devices.push_back(std::move(device));
            continue;
        }
        for (std::uint32_t tile = 0; tile < std::max(device.gpu->tiles, 1U); ++tile) {
            visible.devices.push_back({is_flat ? std::to_string(first_tile_of(gpus, *device.gpu) + tile)
                                               : fmt::format("{}.{}", device.name, tile),
                                       device.gpu});
        }
    }
}

void join_tiles(VisibleGpus& visible) {
    for (VisibleGpu& tile : std::exchange(visible.devices, {})) {
        const auto same =
            std::find_if(visible.devices.begin(), visible.devices.end(), [&](const VisibleGpu& other) {
                return tile.gpu && other.gpu && tile.gpu->number == other.gpu->number;
            });
        if (same != visible.devices.end()) {
            same->name += "," + tile.name;
        } else {
            visible.devices.push_back(std::move(tile));
        }
    }
}

/// In Level Zero's FLAT (default) and COMBINED modes, a number in the mask is a tile. In COMPOSITE mode it
/// is a whole GPU, as it is for us and for Slurm.
void apply_level_zero_mode(VisibleGpus& visible, const std::vector<Gpu>& gpus, const Environment& environment,
                           bool counts_whole_gpus, bool by_tile) {
    const auto mode = environment.get(level_zero_mode);
    const bool has_dots = environment.get(level_zero_list).value_or("").find('.') != std::string::npos;
    const bool is_flat = !has_dots && (mode ? *mode != "COMPOSITE" : !counts_whole_gpus);
    if (!is_flat) visible.settings.set(level_zero_mode, "COMPOSITE");
    if (is_flat && !counts_whole_gpus) {
        for (VisibleGpu& device : visible.devices) device.gpu = find_gpu_of_tile(gpus, device.name);
    } else if (is_flat || by_tile) {
        split_into_tiles(visible, gpus, is_flat);
    }
    if (is_flat && !by_tile) join_tiles(visible);
}

}  // namespace

std::vector<std::string> gpu_list_names(const Environment& environment) {
    std::vector<std::string> names = {cuda_list, hip_list, rocr_list, level_zero_list, opencl_list};
    std::erase_if(names, [&](const std::string& name) { return !environment.has(name); });
    const auto empty = std::stable_partition(names.begin(), names.end(), [&](const std::string& name) {
        return !split_gpu_list(environment.get(name).value_or("")).empty();
    });
    if (empty != names.begin()) names.erase(empty, names.end());
    // The numbers of HIP, CUDA and OpenCL count within ROCr's list, so only one of the two may be cut.
    if (!names.empty()) std::erase(names, names.front() == rocr_list ? opencl_list : rocr_list);
    return names;
}

bool lists_whole_gpus(const Environment& environment) {
    const std::vector<std::string> names = gpu_list_names(environment);
    return !names.empty() && names.front() != level_zero_list && !environment.has(level_zero_mode);
}

VisibleGpus find_visible_gpus(const std::vector<Gpu>& found, const Environment& environment, bool by_tile) {
    std::vector<std::string> variables = gpu_list_names(environment);
    const bool has_list = !variables.empty();
    const std::vector<Gpu> gpus =
        number_as_runtime_does(found, slurm_gpus(environment),
                               split_gpu_list(has_list ? environment.get(variables.front()).value_or("") : ""));
    VisibleGpus visible = has_list ? read_list(gpus, environment, std::move(variables)) : list_all(gpus);
    // Slurm numbers GPUs as we do, but does not tell the runtimes. A list of the user's keeps its meaning.
    const bool is_in_bus_order = has_list ? !slurm_gpus(environment).empty() : !gpus.empty();
    if (is_set_by(visible, cuda_list) && is_in_bus_order)
        visible.settings.set("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    apply_cuda_order(visible, gpus, environment);
    if (is_set_by(visible, level_zero_list) && (gpus.empty() || gpus.front().vendor == GpuVendor::intel)) {
        if (is_in_bus_order) visible.settings.set("ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1");
        apply_level_zero_mode(visible, gpus, environment, is_in_bus_order, by_tile);
    }
    return visible;
}

std::vector<Gpu> gpus_for_binding(const std::vector<Gpu>& found, const Environment& environment) {
    std::vector<Gpu> gpus;
    for (const VisibleGpu& tile : find_visible_gpus(found, environment, true).devices) {
        if (!tile.gpu) return number_as_runtime_does(found, {}, {});
        if (gpus.empty() || gpus.back().number != tile.gpu->number) gpus.emplace_back(*tile.gpu).tiles = 0;
        ++gpus.back().tiles;
    }
    return gpus;
}

}  // namespace iolaus::placement
