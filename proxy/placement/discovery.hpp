// Asking hwloc what the host is made of. Nothing else in placement calls it.
#pragma once

#include <memory>

#include "proxy/placement/topology.hpp"

struct hwloc_topology;

namespace iolaus::placement {

/// How far to look. Each step costs several times the one before.
enum class Detail : std::uint8_t { cpus, devices, gpus };

class Discovery {
public:
    /// Looks at this machine, or at what hwloc's own variables describe. Throws Error.
    explicit Discovery(Detail detail);

    Detail detail() const { return detail_; }
    const Topology& topology() const { return topology_; }
    bool export_xml(const std::string& path) const;

private:
    Detail detail_;
    std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)> hwloc_;
    Topology topology_;
};

/// The process's one Discovery, made again only for more detail, which ends earlier references.
/// For the main thread only.
const Discovery& discover_host(Detail detail);

/// Whether hwloc's variables may describe some other machine.
bool topology_is_overridden();

}  // namespace iolaus::placement
