#include "proxy/placement/gpu_numbering.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace iolaus::placement {
namespace {

/// Whether the list makes sense only as positions among the job's GPUs, as "0,1" does if the job has 2 and 3.
bool is_renumbered(const std::vector<std::string>& listed, const std::vector<std::string>& slurm_gpus) {
    bool has_other_number = false;
    for (const std::string& name : listed) {
        const std::string number = name.substr(0, name.find('.'));
        if (parse_number<std::size_t>(number).value_or(slurm_gpus.size()) >= slurm_gpus.size()) return false;
        has_other_number |= std::find(slurm_gpus.begin(), slurm_gpus.end(), number) == slurm_gpus.end();
    }
    return has_other_number;
}

bool has_uuid(const Gpu& gpu, std::string_view name) {
    // Before driver 470, a MIG instance was called MIG-GPU-UUID/1/0. Later names do not tell the GPU.
    if (name.starts_with("MIG-GPU-")) name = split(name.substr(4), '/').front();
    return name.starts_with("GPU-") && gpu.uuid.starts_with(name);
}

}  // namespace

std::vector<Gpu> number_as_runtime_does(const std::vector<Gpu>& found,
                                        const std::vector<std::string>& slurm_gpus,
                                        const std::vector<std::string>& listed) {
    std::vector<std::string> accessible;
    for (const Gpu& gpu : found) {
        if (gpu.is_accessible) accessible.push_back(std::to_string(gpu.number));
    }
    // If none can be opened, the driver may simply not have made its device files yet.
    if (!accessible.empty() && accessible.size() < found.size()) return select_gpus(found, accessible);
    if (!is_renumbered(listed, slurm_gpus)) return found;
    // Not all of Slurm's numbers exist if hwloc asked a runtime, which has renumbered the GPUs already.
    std::vector<Gpu> held = select_gpus(found, slurm_gpus);
    return held.size() == slurm_gpus.size() ? held : found;
}

std::vector<Gpu> select_gpus(const std::vector<Gpu>& gpus, const std::vector<std::string>& names) {
    std::vector<Gpu> selected;
    for (const std::string& name : names) {
        std::optional<Gpu> gpu = find_gpu(gpus, name);
        if (!gpu) break;
        gpu->number = static_cast<std::uint32_t>(selected.size());
        selected.push_back(std::move(*gpu));
    }
    return selected;
}

std::optional<Gpu> find_gpu(const std::vector<Gpu>& gpus, std::string_view name) {
    const auto number = parse_number<std::uint32_t>(name.substr(0, name.find('.')));
    for (const Gpu& gpu : gpus) {
        if (gpu.number == number || has_uuid(gpu, name)) return gpu;
    }
    return std::nullopt;
}

std::optional<Gpu> find_gpu_of_tile(const std::vector<Gpu>& gpus, std::string_view tile_number) {
    const auto number = parse_number<std::uint32_t>(tile_number);
    for (const Gpu& gpu : gpus) {
        if (number && *number < first_tile_of(gpus, gpu) + std::max(gpu.tiles, 1U)) return gpu;
    }
    return std::nullopt;
}

std::uint32_t first_tile_of(const std::vector<Gpu>& gpus, const Gpu& gpu) {
    std::uint32_t tiles = 0;
    for (const Gpu& other : gpus) {
        if (other.number < gpu.number) tiles += std::max(other.tiles, 1U);
    }
    return tiles;
}

}  // namespace iolaus::placement
