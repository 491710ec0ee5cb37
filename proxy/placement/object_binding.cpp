#include "proxy/placement/object_binding.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"

namespace iolaus::placement {
namespace {

using ObjectCpus = std::vector<RangeSet>;

/// The CPUs near each device whose name has the prefix; or near the one that has the very name.
ObjectCpus near_named(const Topology& topology, const Objects& objects, Device::Kind kind,
                      std::initializer_list<std::string_view> prefixes) {
    ObjectCpus found;
    for (const Device& device : topology.devices) {
        if (device.kind != kind) continue;
        if (device.name == objects.name) return {device.near_cpus};
        const auto begins_name = [&](std::string_view prefix) { return device.name.starts_with(prefix); };
        if (std::any_of(prefixes.begin(), prefixes.end(), begins_name)) found.push_back(device.near_cpus);
    }
    if (!objects.device_number) return found;
    return *objects.device_number < found.size() ? ObjectCpus{found[*objects.device_number]} : ObjectCpus{};
}

ObjectCpus near_gpus(const Topology& topology, const Objects& objects, bool by_tile) {
    ObjectCpus found;
    std::uint32_t tile_number = 0;
    for (const Gpu& gpu : topology.gpus) {
        for (std::uint32_t tile = 0; tile < (by_tile ? std::max(gpu.tiles, 1U) : 1); ++tile) {
            const std::uint32_t number = by_tile ? tile_number++ : gpu.number;
            if (objects.device_number.value_or(number) == number) found.push_back(gpu.near_cpus);
        }
    }
    return found;
}

ObjectCpus near_devices(const Topology& topology, const Objects& objects) {
    using Kind = Device::Kind;
    switch (std::get<DeviceKind>(objects.kind)) {
    case DeviceKind::pci: return near_named(topology, objects, Kind::pci, {});
    case DeviceKind::gpu: return near_gpus(topology, objects, false);
    case DeviceKind::gpu_tile: return near_gpus(topology, objects, true);
    case DeviceKind::ethernet: return near_named(topology, objects, Kind::network, {"en", "eth"});
    case DeviceKind::omni_path: return near_named(topology, objects, Kind::fabric, {"hfi"});
    case DeviceKind::slingshot: return near_named(topology, objects, Kind::network, {"hsn"});
    case DeviceKind::infiniband: break;
    }
    const ObjectCpus interfaces = near_named(topology, objects, Kind::network, {"ib"});
    return interfaces.empty() ? near_named(topology, objects, Kind::fabric, {""}) : interfaces;
}

ObjectCpus find_objects(const Topology& topology, const Objects& objects) {
    ObjectCpus found;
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

/// `count` objects from `first` on, wrapping round the machine.
RangeSet consecutive(const ObjectCpus& objects, std::size_t first, std::size_t count) {
    RangeSet cpus;
    for (std::size_t i = 0; i < std::min(count, objects.size()); ++i)
        cpus.add(objects[(first + i) % objects.size()]);
    return cpus;
}

struct HeldCpu {
    std::uint32_t cpu = 0;
    std::size_t holder = 0;  ///< the first object that has it
};

/// The objects' CPUs in topology order.
std::vector<HeldCpu> in_topology_order(const Topology& topology, const ObjectCpus& objects) {
    std::map<std::uint32_t, std::size_t> holders;
    for (std::size_t index = 0; index < objects.size(); ++index) {
        for (const std::uint32_t cpu : objects[index].members()) holders.try_emplace(cpu, index);
    }
    std::vector<HeldCpu> order;
    for (const Domain& thread : topology.at(Level::hwthread)) {
        const auto found = holders.find(thread.cpus.front());
        if (found != holders.end()) order.push_back({found->first, found->second});
    }
    return order;
}

/// Consecutive map objects, which hand out a binding on each visit.
class MapGroup {
public:
    explicit MapGroup(std::vector<HeldCpu> cpus) : cpus_(std::move(cpus)) {}

    /// The next `count` bind objects of the group; where they would cover it anyway, always the first.
    RangeSet visit(const ObjectCpus& bind_objects, std::uint32_t count) {
        RangeSet cpus = consecutive(bind_objects, cpus_.front().holder, count);
        if (cpus.size() >= cpus_.size()) return cpus;
        cpus = {};
        for (std::uint32_t taken = 0; taken < std::min<std::size_t>(count, cpus_.size()); ++taken) {
            const RangeSet& object = bind_objects[cpus_[next_].holder];
            cpus.add(object);
            next_ = (next_ + object.size()) % cpus_.size();
        }
        return cpus;
    }

private:
    std::vector<HeldCpu> cpus_;
    std::size_t next_ = 0;
};

std::vector<HeldCpu> cpus_of_group(const std::vector<HeldCpu>& order, const ObjectCpus& map_objects,
                                   std::size_t first, const Objects& map) {
    std::vector<HeldCpu> cpus;
    for (std::size_t i = 0; i < map.count; ++i) {
        const RangeSet& object = map_objects[(first + i) % map_objects.size()];
        std::copy_if(order.begin(), order.end(), std::back_inserter(cpus),
                     [&](const HeldCpu& held) { return object.contains(held.cpu); });
    }
    if (cpus.empty()) fail("{}: some of those objects hold nothing that -bind-to names", map.text);
    return cpus;
}

}  // namespace

std::vector<RangeSet> bind_to_objects(const Topology& topology, const ObjectBinding& rule, std::size_t ranks,
                                      std::uint32_t ranks_in_a_row) {
    const ObjectCpus bind_objects = find_objects(topology, rule.bind);
    const ObjectCpus map_objects = find_objects(topology, rule.map);
    if (rule.map.count > map_objects.size()) {
        fail("{} asks for more than the {} that the job may use, on CPUs {}", rule.map.text, map_objects.size(),
             topology.cpus.text());
    }
    // Devices can have their CPUs in common, so a CPU does not tell which of them a group starts with.
    const bool takes_whole_groups = bind_objects == map_objects && rule.bind.count >= rule.map.count;
    const std::vector<HeldCpu> order = in_topology_order(topology, bind_objects);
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
        bindings.push_back(groups[group].visit(bind_objects, rule.bind.count));
    }
    return bindings;
}

std::vector<RangeSet> assign_round_robin(const Topology& topology, const Objects& objects,
                                         std::vector<RangeSet> bindings) {
    std::map<std::size_t, std::size_t> visits;
    std::map<std::pair<std::size_t, std::size_t>, RangeSet> by_visit_and_object;
    for (const HeldCpu& held : in_topology_order(topology, find_objects(topology, objects))) {
        for (RangeSet& binding : bindings) {
            if (!binding.contains(held.cpu)) continue;
            by_visit_and_object[{visits[held.holder]++, held.holder}] = std::exchange(binding, {});
        }
    }
    std::erase(bindings, RangeSet());  // any that lie outside the objects come first
    for (auto& [turn, binding] : by_visit_and_object) bindings.push_back(std::move(binding));
    return bindings;
}

}  // namespace iolaus::placement
