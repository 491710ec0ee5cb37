#include "proxy/placement/gpus.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "proxy/placement/visible_gpus.hpp"

namespace iolaus::placement {
namespace {

class GpuAssigner {
public:
    GpuAssigner(std::uint32_t per_rank, const std::vector<std::string>& in_use) : per_rank_(per_rank) {
        for (const std::string& name : in_use) ++users_[name];
    }

    /// Call this for all ranks first, so that none loses a near device to a rank that is far from it.
    void assign_near(const VisibleGpus& visible, const RangeSet& cpus, GpuShare& share) {
        for (const VisibleGpu& device : visible.devices) {
            if (needs_more(visible, share) && users_[device.name] == 0 && is_near(device, cpus))
                assign(device, share);
        }
    }

    /// Returns whether the rank has as many devices as it asked for, and shares none of them.
    bool assign_rest(const VisibleGpus& visible, const RangeSet& cpus, GpuShare& share) {
        bool is_exclusive = true;
        const auto cost = [&](const VisibleGpu& device) {
            const bool has_it =
                std::find(share.devices.begin(), share.devices.end(), device.name) != share.devices.end();
            return std::tuple(has_it, users_[device.name], !is_near(device, cpus));
        };
        while (needs_more(visible, share)) {
            const VisibleGpu& best =
                *std::min_element(visible.devices.begin(), visible.devices.end(),
                                  [&](const auto& one, const auto& other) { return cost(one) < cost(other); });
            is_exclusive = is_exclusive && users_[best.name] == 0;
            assign(best, share);
        }
        return is_exclusive && share.devices.size() == per_rank_;
    }

private:
    bool needs_more(const VisibleGpus& visible, const GpuShare& share) const {
        return share.devices.size() < std::min<std::size_t>(per_rank_, visible.devices.size());
    }
    static bool is_near(const VisibleGpu& device, const RangeSet& cpus) {
        return device.gpu && overlap(device.gpu->near_cpus, cpus);
    }
    void assign(const VisibleGpu& device, GpuShare& share) {
        ++users_[device.name];
        share.devices.push_back(device.name);
    }

    std::uint32_t per_rank_;
    std::map<std::string, std::size_t> users_;  ///< how many ranks have each device
};

/// hwloc may miss devices that exist, so ranks get the numbers that Hydra would give them.
void assign_consecutive(const GpuRequest& request, std::size_t first, GpuShare& share) {
    constexpr std::uint32_t max_devices = 1024;
    for (std::uint32_t i = 0; i < std::min(request.per_rank, max_devices); ++i) {
        share.devices.push_back(std::to_string(first + i));
    }
}

void set_gpu_variables(const VisibleGpus& visible, const Environment& environment, GpuShare& share) {
    for (const std::string& name : visible.variables) share.variables.set(name, join(share.devices, ","));
    for (const auto& [name, value] : visible.settings) {
        if (!environment.has(name)) share.variables.set(name, value);
    }
}

Shortage describe_gpu_shortage(const GpuRequest& request, const VisibleGpus& visible, std::size_t ranks,
                               std::size_t in_use) {
    const std::string_view noun = request.counts_tiles ? "GPU tile" : "GPU";
    const std::size_t capacity = visible.devices.size();
    const std::size_t ranks_that_fit = (capacity - std::min(capacity, in_use)) / request.per_rank;
    return {.load = static_cast<double>(ranks * request.per_rank + in_use) / static_cast<double>(capacity + 1),
            .arithmetic = fmt::format(
                "{} x {}{} on {} ({})", counted(ranks, "rank"), counted(request.per_rank, noun),
                in_use > 0 ? fmt::format(" + {} in use", in_use) : "", counted(capacity, noun), visible.source),
            .remedy = ranks_that_fit > 0
                          ? fmt::format("run at most {} on a host, or make more GPUs visible",
                                        counted(ranks_that_fit, "rank"))
                          : fmt::format("ask for fewer GPUs, or list more in {}", visible.variables.front())};
}

}  // namespace

void require_own_gpus(const WithheldGpuList& withheld, const std::vector<Gpu>& found) {
    if (withheld.host_has_list || !withheld.is_in_batch_job) return;
    if (withheld.host_has_no_gpus)
        fail("-gpus-per-proc: the job holds no GPUs on this host; request some on each host");
    // A job usually holds as many GPUs here as on the launch host. If no more can be opened, all are its own.
    const std::size_t accessible = find_visible_gpus(found, {}, false).devices.size();
    if (accessible > 0 && accessible <= withheld.length) return;
    fail(
        "-gpus-per-proc cannot tell which GPUs the job holds on this host; let the scheduler start the ranks, "
        "or name the GPUs with -genv {} LIST",
        withheld.name);
}

GpuShares share_gpus(const GpuRequest& request, const std::vector<GpuRank>& ranks,
                     const std::vector<Gpu>& found, const std::vector<std::string>& in_use) {
    if (request.per_rank == 0) {
        const GpuShare none{.variables = {{"CUDA_VISIBLE_DEVICES", "-1"}, {"HIP_VISIBLE_DEVICES", "-1"}}};
        return {std::vector(ranks.size(), none)};
    }
    GpuShares shares{std::vector<GpuShare>(ranks.size())};
    GpuAssigner assigner(request.per_rank, in_use);
    std::map<const Environment*, VisibleGpus> visible_in;
    for (std::size_t i = 0; i < ranks.size(); ++i) {
        const auto [entry, is_new] = visible_in.try_emplace(ranks[i].environment);
        if (is_new) entry->second = find_visible_gpus(found, *ranks[i].environment, request.counts_tiles);
        assigner.assign_near(entry->second, ranks[i].cpus, shares.ranks[i]);
    }
    for (std::size_t i = 0; i < ranks.size(); ++i) {
        const Environment& environment = *ranks[i].environment;
        const VisibleGpus& visible = visible_in[&environment];
        GpuShare& share = shares.ranks[i];
        if (!assigner.assign_rest(visible, ranks[i].cpus, share) && !shares.shortage) {
            shares.shortage = describe_gpu_shortage(request, visible, ranks.size(), in_use.size());
        }
        if (visible.devices.empty() && gpu_list_names(environment).empty()) {
            assign_consecutive(request, in_use.size() + i * request.per_rank, share);
        }
        if (!share.devices.empty()) set_gpu_variables(visible, environment, share);
    }
    return shares;
}

}  // namespace iolaus::placement
