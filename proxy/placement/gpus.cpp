#include "proxy/placement/gpus.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace iolaus::placement {
namespace {

constexpr const char* cuda_list = "CUDA_VISIBLE_DEVICES";
constexpr const char* hip_list = "HIP_VISIBLE_DEVICES";
constexpr const char* rocr_list = "ROCR_VISIBLE_DEVICES";
constexpr const char* level_zero_list = "ZE_AFFINITY_MASK";

/// Each once. CUDA reads no further than a negative number, and Slurm writes "NoDevFiles" for none.
std::vector<std::string> listed_devices(const std::string& list) {
    std::vector<std::string> names;
    for (const std::string_view item : split(list, ',')) {
        const std::string_view name = trim(item);
        if (name.empty() || name.starts_with('-') || name == "NoDevFiles") break;
        if (std::find(names.begin(), names.end(), name) == names.end()) names.emplace_back(name);
    }
    return names;
}

/// The variables to share out. The first decides; schedulers set several alike.
std::vector<std::string> inherited_lists(const Environment& environment) {
    std::vector<std::string> names = {cuda_list, hip_list, rocr_list, level_zero_list};
    std::erase_if(names, [&](const std::string& name) { return !environment.has(name); });
    const auto empty = std::stable_partition(names.begin(), names.end(), [&](const std::string& name) {
        return !listed_devices(environment.get(name).value_or("")).empty();
    });
    if (empty != names.begin()) names.erase(empty, names.end());
    // HIP's and CUDA's numbers count within ROCr's list, which must therefore stay whole.
    if (!names.empty() && names.front() != rocr_list) std::erase(names, rocr_list);
    return names;
}

const Gpu* find_gpu(const std::vector<Gpu>& found, std::string_view name) {
    const auto number = parse_number<std::uint32_t>(name.substr(0, name.find('.')));
    const auto gpu =
        std::find_if(found.begin(), found.end(), [&](const Gpu& one) { return one.number == number; });
    return gpu == found.end() ? nullptr : &*gpu;
}

/// The devices that the ranks of one environment choose from.
struct VisibleGpus {
    std::string source;
    std::vector<std::string> names;
    std::vector<std::string> variables;  ///< each is set to a rank's devices
    Environment settings;  ///< that make the runtime count as we do
};

VisibleGpus offer_found(const std::vector<Gpu>& found) {
    VisibleGpus offer{.source = "found by hwloc", .variables = {cuda_list}};
    for (const Gpu& gpu : found) offer.names.push_back(std::to_string(gpu.number));
    if (found.empty()) return offer;
    switch (found.front().vendor) {
    case GpuVendor::nvidia: offer.settings = {{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}; break;
    case GpuVendor::amd: offer.variables = {hip_list}; break;
    case GpuVendor::intel:
        offer.variables = {level_zero_list};
        offer.settings = {{"ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1"}};
        break;
    }
    return offer;
}

void split_into_tiles(VisibleGpus& offer, const std::vector<Gpu>& found) {
    for (const std::string& name : std::exchange(offer.names, {})) {
        const Gpu* gpu = name.find('.') == name.npos ? find_gpu(found, name) : nullptr;
        if (gpu == nullptr || gpu->tiles == 0) {
            offer.names.push_back(name);
            continue;
        }
        for (std::uint32_t tile = 0; tile < gpu->tiles; ++tile)
            offer.names.push_back(fmt::format("{}.{}", name, tile));
        offer.settings.set("ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE");
    }
}

VisibleGpus make_offer(const GpuRequest& request, const Environment& environment,
                       const std::vector<Gpu>& found) {
    VisibleGpus offer{.variables = inherited_lists(environment)};
    if (offer.variables.empty()) {
        offer = offer_found(found);
    } else {
        offer.source = offer.variables.front();
        const std::optional<std::string> list = environment.get(offer.source);
        offer.names = listed_devices(list.value_or(""));
        std::erase_if(offer.variables, [&](const std::string& name) { return environment.get(name) != list; });
    }
    if (request.counts_tiles) split_into_tiles(offer, found);
    return offer;
}

class GpuAssigner {
public:
    GpuAssigner(const GpuRequest& request, const std::vector<Gpu>& found,
                const std::vector<std::string>& in_use)
        : request_(request), found_(found) {
        for (const std::string& name : in_use) ++users_[name];
    }

    /// Comes first for all ranks, so that none loses a near device to a rank for which it is far.
    void take_near(const VisibleGpus& offer, const RangeSet& cpus, GpuShare& share) {
        for (const std::string& name : offer.names) {
            if (wants_more(offer, share) && users_[name] == 0 && is_near(name, cpus)) take(name, share);
        }
    }

    /// Returns whether the rank now has all that it asked for, to itself.
    bool take_rest(const VisibleGpus& offer, const RangeSet& cpus, GpuShare& share) {
        bool is_alone = true;
        const auto cost = [&](const std::string& name) {
            const bool has_it =
                std::find(share.devices.begin(), share.devices.end(), name) != share.devices.end();
            return std::tuple(has_it, users_[name], !is_near(name, cpus));
        };
        while (wants_more(offer, share)) {
            const std::string& best =
                *std::min_element(offer.names.begin(), offer.names.end(),
                                  [&](const auto& one, const auto& other) { return cost(one) < cost(other); });
            is_alone = is_alone && users_[best] == 0;
            take(best, share);
        }
        return is_alone && share.devices.size() == request_.per_rank;
    }

private:
    bool wants_more(const VisibleGpus& offer, const GpuShare& share) const {
        return share.devices.size() < std::min<std::size_t>(request_.per_rank, offer.names.size());
    }
    bool is_near(const std::string& name, const RangeSet& cpus) const {
        const Gpu* gpu = find_gpu(found_, name);
        return gpu != nullptr && overlap(gpu->near_cpus, cpus);
    }
    void take(const std::string& name, GpuShare& share) {
        ++users_[name];
        share.devices.push_back(name);
    }

    GpuRequest request_;
    const std::vector<Gpu>& found_;
    std::map<std::string, std::size_t> users_;
};

/// hwloc may be blind to devices that are there, so ranks get Hydra's numbers all the same.
void number_blindly(const GpuRequest& request, std::size_t first, GpuShare& share) {
    constexpr std::uint32_t most_devices = 1024;
    for (std::uint32_t i = 0; i < std::min(request.per_rank, most_devices); ++i) {
        share.devices.push_back(std::to_string(first + i));
    }
}

void set_gpu_variables(const VisibleGpus& offer, const Environment& environment, GpuShare& share) {
    for (const std::string& name : offer.variables) share.variables.set(name, join(share.devices, ","));
    for (const auto& [name, value] : offer.settings) {
        if (!environment.has(name)) share.variables.set(name, value);
    }
}

Shortage describe_gpu_shortage(const GpuRequest& request, const VisibleGpus& offer, std::size_t ranks,
                               std::size_t in_use) {
    const std::string_view noun = request.counts_tiles ? "GPU tile" : "GPU";
    const std::size_t capacity = offer.names.size();
    const std::size_t ranks_that_fit = (capacity - std::min(capacity, in_use)) / request.per_rank;
    return {.load = static_cast<double>(ranks * request.per_rank + in_use) / static_cast<double>(capacity + 1),
            .arithmetic = fmt::format(
                "{} x {}{} on {} ({})", counted(ranks, "rank"), counted(request.per_rank, noun),
                in_use > 0 ? fmt::format(" + {} in use", in_use) : "", counted(capacity, noun), offer.source),
            .remedy = ranks_that_fit > 0
                          ? fmt::format("run at most {} on a host, or make more GPUs visible",
                                        counted(ranks_that_fit, "rank"))
                          : fmt::format("ask for fewer GPUs, or list more in {}", offer.variables.front())};
}

}  // namespace

bool lists_visible_gpus(const Environment& environment) {
    return !inherited_lists(environment).empty();
}

std::vector<Gpu> visible_gpus(const std::vector<Gpu>& found, const Environment& environment) {
    std::vector<Gpu> visible;
    for (const std::string& name : make_offer({}, environment, found).names) {
        const Gpu* gpu = find_gpu(found, name);
        if (gpu == nullptr) return found;
        if (visible.empty() || visible.back().number != gpu->number) visible.push_back(*gpu);
    }
    return visible;
}

GpuShares share_gpus(const GpuRequest& request, const std::vector<GpuRank>& ranks,
                     const std::vector<Gpu>& found, const std::vector<std::string>& in_use) {
    if (request.per_rank == 0) {
        return {std::vector(ranks.size(), GpuShare{.variables = {{cuda_list, "-1"}, {hip_list, "-1"}}})};
    }
    GpuShares shares{std::vector<GpuShare>(ranks.size())};
    GpuAssigner assigner(request, found, in_use);
    std::map<const Environment*, VisibleGpus> offers;
    for (std::size_t i = 0; i < ranks.size(); ++i) {
        const auto [entry, is_new] = offers.try_emplace(ranks[i].environment);
        if (is_new) entry->second = make_offer(request, *ranks[i].environment, found);
        assigner.take_near(entry->second, ranks[i].cpus, shares.ranks[i]);
    }
    for (std::size_t i = 0; i < ranks.size(); ++i) {
        const Environment& environment = *ranks[i].environment;
        const VisibleGpus& offer = offers[&environment];
        GpuShare& share = shares.ranks[i];
        if (!assigner.take_rest(offer, ranks[i].cpus, share) && !shares.shortage) {
            shares.shortage = describe_gpu_shortage(request, offer, ranks.size(), in_use.size());
        }
        if (offer.names.empty() && !lists_visible_gpus(environment)) {
            number_blindly(request, in_use.size() + i * request.per_rank, share);
        }
        if (!share.devices.empty()) set_gpu_variables(offer, environment, share);
    }
    return shares;
}

}  // namespace iolaus::placement
