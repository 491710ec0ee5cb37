#include "proxy/pool/host_capacity.hpp"

#include <unistd.h>

#include <cmath>

#include "base/error.hpp"
#include "proxy/placement/affinity.hpp"
#include "proxy/placement/cgroup.hpp"
#include "proxy/placement/discovery.hpp"
#include "proxy/placement/gpu_devices.hpp"
#include "proxy/placement/visible_gpus.hpp"

namespace iolaus::pool {
namespace {

using namespace placement;

/// Looking for GPUs loads their vendors' libraries, which takes time and memory.
bool may_have_gpus() {
    const auto exists = [](const char* path) { return access(path, F_OK) == 0; };
    return exists("/dev/nvidiactl") || exists("/dev/kfd") || exists("/dev/dri") || topology_is_overridden();
}

std::vector<std::uint32_t> in_topology_order(RangeSet cpus, const Topology& topology) {
    std::vector<std::uint32_t> ordered;
    const auto take = [&](const RangeSet& some) {
        for (const std::uint32_t cpu : some.members()) ordered.push_back(cpu);
        cpus.remove(some);
    };
    for (const Domain& core : topology.at(Level::core)) take(core.cpus.intersection(cpus));
    take(RangeSet(cpus));
    return ordered;
}

HostOpened read_cpus_and_gpus(const Environment& environment) {
    const bool reads_gpus = !lists_whole_gpus(environment) && may_have_gpus();
    const RangeSet mask = inherited_mask();
    // With only two CPUs the order does not matter, so the topology is not needed.
    Topology topology;
    if (reads_gpus || mask.size() > 2) topology = host_topology(reads_gpus ? Detail::gpus : Detail::cpus);

    HostOpened host{.cpus = in_topology_order(mask, topology)};
    const double quota = Cgroups::of_this_process().tightest_cpu_quota().value_or(HUGE_VAL);
    host.usable_cpus = static_cast<std::uint32_t>(std::clamp(quota, 1.0, static_cast<double>(mask.size())));

    if (topology.is_this_machine) {
        for (Gpu& gpu : topology.gpus) inspect_device(gpu, "");
    }
    const VisibleGpus visible = find_visible_gpus(topology.gpus, environment, /*by_tile=*/false);
    for (const VisibleGpu& device : visible.devices) host.gpus.push_back(device.name);
    host.gpu_variables = visible.variables;
    host.gpu_settings = visible.settings;
    return host;
}

}  // namespace

HostOpened read_capacity(const Environment& environment) {
    try {
        return read_cpus_and_gpus(environment);
    } catch (const std::exception& error) {
        return {.problem = error.what()};
    }
}

}  // namespace iolaus::pool
