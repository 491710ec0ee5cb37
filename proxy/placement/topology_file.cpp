#include "proxy/placement/topology_file.hpp"

#include <unistd.h>

#include <array>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "base/worker.hpp"
#include "proxy/placement/discovery.hpp"

namespace iolaus {

void prefetch_topology() {
    static bool has_begun = false;
    if (std::exchange(has_begun, true) || placement::topology_is_overridden()) return;
    trace("loading the topology for the ranks");
    std::thread thread = start_thread([] {
        try {
            placement::host_topology(placement::Detail::devices);
        } catch (const std::exception&) {
            return;  // topology_file() tries again, and deals with the failure.
        }
    });
    if (thread.joinable()) thread.detach();
}

std::optional<std::string> topology_file(ScratchDirectory& scratch) {
    if (placement::topology_is_overridden()) return std::nullopt;  // ranks read those variables themselves
    try {
        const std::string path = scratch.path() + "/topology.xml";
        if (access(path.c_str(), R_OK) == 0) return path;
        // MPICH crashes if the network card that libfabric names is missing, and Open MPI picks the card
        // nearest to a rank's GPU. Any device may be that card, so all are included.
        if (placement::export_host_topology(placement::Detail::devices, path)) return path;
        unlink(path.c_str());
    } catch (const Error& error) {
        trace("no topology for ranks: {}", error.what());
    }
    return std::nullopt;
}

std::string locality_of(const RangeSet& cpus) {
    using placement::Level;
    constexpr std::array<std::pair<Level, std::string_view>, 7> tags = {{
        {Level::package, "SK"},
        {Level::l3, "L3"},
        {Level::l2, "L2"},
        {Level::l1, "L1"},
        {Level::core, "CR"},
        {Level::hwthread, "HT"},
        {Level::numa, "NM"},
    }};
    const placement::Topology& topology = placement::host_topology(placement::Detail::cpus);
    std::vector<std::string> parts;
    for (const auto& [level, tag] : tags) {
        const RangeSet numbers = topology.numbers_of(level, cpus);
        if (!numbers.empty()) parts.push_back(std::string(tag) + numbers.text());
    }
    return join(parts, ":");
}

}  // namespace iolaus
