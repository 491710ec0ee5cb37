// A host's placement report to mpiexec. Its texts name no host or rank, so that equal reports can be merged.
#pragma once

#include <vector>

#include "tree/envelope.hpp"

namespace iolaus {

/// A shortage of CPUs or GPUs.
struct Shortage {
    double load = 0;  ///< demand over supply; the message describes the host with the highest
    std::string arithmetic;  ///< "16 ranks x 4 threads (OMP_NUM_THREADS) on 32 CPUs"
    std::string remedy;
    bool operator==(const Shortage&) const = default;
    IOLAUS_FIELDS(load, arithmetic, remedy)
};

struct RankBinding {
    RankId rank = 0;
    RangeSet cpus;  ///< empty: unbound
    RangeSet packages;
    RangeSet cores;
    std::string gpus;
    IOLAUS_FIELDS(rank, cpus, packages, cores, gpus)
};

enum class CoreUse : std::uint8_t { idle, forbidden, other_job, used, shared, overloaded };

/// Neighbouring cores that are used alike.
struct CoreRun {
    std::uint32_t cores = 0;
    CoreUse use = CoreUse::idle;
    RangeSet local_ranks;
    IOLAUS_FIELDS(cores, use, local_ranks)
};

/// A package, or one of its NUMA nodes.
struct MapSection {
    std::uint32_t package = 0;
    std::optional<std::uint32_t> numa;
    std::uint32_t first_core = 0;
    std::vector<CoreRun> runs;
    IOLAUS_FIELDS(package, numa, first_core, runs)
};

struct HostMap {
    std::string summary;  ///< "8 ranks x 2 threads on 16 cores (32 CPUs), bound to 2 cores each"
    std::vector<MapSection> sections;
    std::vector<std::string> gpus;  ///< by local rank; none where GPUs are not shared out
    IOLAUS_FIELDS(summary, sections, gpus)
};

/// Sent while a job is prepared, and only by a host with something to say or to show.
struct PlacementReport {
    std::optional<Shortage> cpu_shortage;
    std::optional<Shortage> gpu_shortage;
    std::vector<std::string> notices;
    std::vector<RankBinding> bindings;  ///< by local rank, where they are to be printed
    std::uint32_t mask_width = 0;
    std::optional<HostMap> map;

    bool empty() const { return !cpu_shortage && !gpu_shortage && notices.empty() && bindings.empty() && !map; }
    IOLAUS_FIELDS(cpu_shortage, gpu_shortage, notices, bindings, mask_width, map)
};

using PlacementMessage = std::variant<PlacementReport>;
template <>
inline constexpr std::optional<Topic> topic_of<PlacementMessage> = Topic::placement;

}  // namespace iolaus
