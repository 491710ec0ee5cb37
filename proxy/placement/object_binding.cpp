#include "proxy/placement/object_binding.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"

namespace iolaus::placement {
namespace {

using CpusByObject = std::vector<RangeSet>;

/// Returns the CPUs near the device that `objects` names exactly, or else near each one with a prefix.
CpusByObject near_named_devices(const Topology& topology, const Objects& objects, Device::Kind kind,
                                std::initializer_list<std::string_view> prefixes) {
    CpusByObject found;
    for (const Device& device : topology.devices) {
        if (device.kind != kind) continue;
        if (device.name == objects.name) return {device.near_cpus};
        const auto begins_name = [&](std::string_view prefix) { return device.name.starts_with(prefix); };
        if (std::any_of(prefixes.begin(), prefixes.end(), begins_name)) found.push_back(device.near_cpus);
    }
    if (!objects.device_number) return found;
    return *objects.device_number < found.size() ? CpusByObject{found[*objects.device_number]} : CpusByObject{};
}

CpusByObject near_gpus(const Topology& topology, const Objects& objects, bool by_tile) {
    CpusByObject found;
    std::uint32_t tile_number = 0;
    for (const Gpu& gpu : topology.gpus) {
        for (std::uint32_t tile = 0; tile < (by_tile ? std::max(gpu.tiles, 1U) : 1); ++tile) {
            const std::uint32_t number = by_tile ? tile_number++ : gpu.number;
            if (objects.device_number.value_or(number) == number) found.push_back(gpu.near_cpus);
        }
    }
    return found;
}

CpusByObject near_devices(const Topology& topology, const Objects& objects) {
    using Kind = Device::Kind;
    switch (std::get<DeviceKind>(objects.kind)) {
    case DeviceKind::pci: return near_named_devices(topology, objects, Kind::pci, {});
    case DeviceKind::gpu: return near_gpus(topology, objects, false);
    case DeviceKind::gpu_tile: return near_gpus(topology, objects, true);
    case DeviceKind::ethernet: return near_named_devices(topology, objects, Kind::network, {"en", "eth"});
    case DeviceKind::omni_path: return near_named_devices(topology, objects, Kind::fabric, {"hfi"});
    case DeviceKind::slingshot: return near_named_devices(topology, objects, Kind::network, {"hsn"});
    case DeviceKind::infiniband: break;
    }
    const CpusByObject interfaces = near_named_devices(topology, objects, Kind::network, {"ib"});
    return interfaces.empty() ? near_named_devices(topology, objects, Kind::fabric, {""}) : interfaces;
}

CpusByObject find_objects(const Topology& topology, const Objects& objects) {
    CpusByObject found;
    if (objects.is_device()) {
        found = near_devices(topology, objects);
    } else {
        for (const Domain& domain : topology.at(std::get<Level>(objects.kind))) found.push_back(domain.cpus);
    }
    if (found.empty()) fail("{}: the host has no {}; lstopo shows what it has", objects.text, objects.name);
    for (RangeSet& cpus : found) cpus = cpus.intersection(topology.cpus);
    std::erase(found, RangeSet());
    if (found.empty()) {
        fail("{}: none of the usable CPUs, {}, is near that device", objects.text, topology.cpus.text());
    }
    return found;
}

/// Returns the CPUs of `count` objects from `first` on. The first object follows the last.
RangeSet consecutive(const CpusByObject& objects, std::size_t first, std::size_t count) {
    RangeSet cpus;
    for (std::size_t i = 0; i < std::min(count, objects.size()); ++i)
        cpus.add(objects[(first + i) % objects.size()]);
    return cpus;
}

struct ObjectCpu {
    std::uint32_t cpu = 0;
    std::size_t object_index = 0;  ///< the first object that has it
};

/// The objects' CPUs in topology order.
std::vector<ObjectCpu> in_topology_order(const Topology& topology, const CpusByObject& objects) {
    std::map<std::uint32_t, std::size_t> object_of_cpu;
    for (std::size_t index = 0; index < objects.size(); ++index) {
        for (const std::uint32_t cpu : objects[index].members()) object_of_cpu.try_emplace(cpu, index);
    }
    std::vector<ObjectCpu> order;
    for (const Domain& thread : topology.at(Level::hwthread)) {
        const auto found = object_of_cpu.find(thread.cpus.front());
        if (found != object_of_cpu.end()) order.push_back({found->first, found->second});
    }
    return order;
}

/// The consecutive -map-by objects that one rank after another is bound within.
class MapGroup {
public:
    explicit MapGroup(std::vector<ObjectCpu> cpus) : cpus_(std::move(cpus)) {}

    /// Returns the group's next `count` -bind-to objects, or its first ones if those cover the whole group.
    RangeSet next_binding(const CpusByObject& bind_objects, std::uint32_t count) {
        RangeSet cpus = consecutive(bind_objects, cpus_.front().object_index, count);
        if (cpus.size() >= cpus_.size()) return cpus;
        cpus = {};
        for (std::uint32_t taken = 0; taken < std::min<std::size_t>(count, cpus_.size()); ++taken) {
            const RangeSet& object = bind_objects[cpus_[next_].object_index];
            cpus.add(object);
            next_ = (next_ + object.size()) % cpus_.size();
        }
        return cpus;
    }

private:
    std::vector<ObjectCpu> cpus_;
    std::size_t next_ = 0;
};

std::vector<ObjectCpu> cpus_of_group(const std::vector<ObjectCpu>& order, const CpusByObject& map_objects,
                                     std::size_t first, const Objects& map) {
    std::vector<ObjectCpu> cpus;
    for (std::size_t i = 0; i < map.count; ++i) {
        const RangeSet& object = map_objects[(first + i) % map_objects.size()];
        std::copy_if(order.begin(), order.end(), std::back_inserter(cpus),
                     [&](const ObjectCpu& entry) { return object.contains(entry.cpu); });
    }
    if (cpus.empty()) fail("{}: some of those objects hold nothing that -bind-to names", map.text);
    return cpus;
}

}  // namespace

std::vector<RangeSet> bind_to_objects(const Topology& topology, const ObjectBinding& rule, std::size_t ranks,
                                      std::uint32_t ranks_in_a_row) {
    const CpusByObject bind_objects = find_objects(topology, rule.bind);
    const CpusByObject map_objects = find_objects(topology, rule.map);
    if (rule.map.count > map_objects.size()) {
        fail("{} asks for more than the {} that the job may use, on CPUs {}", rule.map.text, map_objects.size(),
             topology.cpus.text());
    }
    // Devices can have their CPUs in common, so a CPU does not tell which of them a group starts with.
    const bool takes_whole_groups = bind_objects == map_objects && rule.bind.count >= rule.map.count;
    const std::vector<ObjectCpu> order = in_topology_order(topology, bind_objects);
    const std::size_t group_count = std::lcm(map_objects.size(), rule.map.count) / rule.map.count;

    std::vector<MapGroup> groups;
    std::vector<RangeSet> bindings;
    for (std::size_t rank = 0; rank < ranks; ++rank) {
        const std::size_t group = rank / std::max(ranks_in_a_row, 1U) % group_count;
        const std::size_t first = group * rule.map.count;
        if (takes_whole_groups) {
            bindings.push_back(consecutive(bind_objects, first, rule.bind.count));
            continue;
        }
        if (group == groups.size()) groups.emplace_back(cpus_of_group(order, map_objects, first, rule.map));
        bindings.push_back(groups[group].next_binding(bind_objects, rule.bind.count));
    }
    return bindings;
}

std::vector<RangeSet> assign_round_robin(const Topology& topology, const Objects& objects,
                                         std::vector<RangeSet> bindings) {
    std::map<std::size_t, std::size_t> bindings_in_object;
    std::map<std::pair<std::size_t, std::size_t>, RangeSet> by_round_and_object;
    for (const ObjectCpu& entry : in_topology_order(topology, find_objects(topology, objects))) {
        for (RangeSet& binding : bindings) {
            if (!binding.contains(entry.cpu)) continue;
            by_round_and_object[{bindings_in_object[entry.object_index]++, entry.object_index}] =
                std::exchange(binding, {});
        }
    }
    std::erase(bindings, RangeSet());  // any that lie outside the objects come first
    for (auto& [position, binding] : by_round_and_object) bindings.push_back(std::move(binding));
    return bindings;
}

}  // namespace iolaus::placement
