// Reading the host's topology with hwloc.
#pragma once

#include <memory>

#include "proxy/placement/topology.hpp"

struct hwloc_topology;

namespace iolaus::placement {

/// How much to read. Each level takes several times as long as the one before.
enum class Detail : std::uint8_t { cpus, devices, gpus };

class Discovery {
public:
    /// Reads this machine, or the one that hwloc's own variables describe. Throws Error.
    explicit Discovery(Detail detail);

    Detail detail() const { return detail_; }
    const Topology& topology() const { return topology_; }
    bool export_xml(const std::string& path) const;

private:
    Detail detail_;
    std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)> hwloc_;
    Topology topology_;
};

// Any thread may call these two. They load the topology on first use, or wait while another thread does.
/// The result stays valid until the process ends. Throws Error.
const Topology& host_topology(Detail detail);
/// Writes hwloc's XML, and returns whether that worked. Throws Error.
bool export_host_topology(Detail detail, const std::string& path);

/// Whether hwloc's variables may describe some other machine.
bool topology_is_overridden();

}  // namespace iolaus::placement
