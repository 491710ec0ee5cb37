// What the user asked of binding and devices. Each host applies it to its own topology.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/ranges.hpp"

namespace iolaus {

enum class Oversubscribe : std::uint8_t { allow, warn, refuse };

/// Consecutive ranks that have the same number of threads.
struct ThreadRun {
    std::uint32_t ranks = 0;
    std::uint32_t threads = 0;
    IOLAUS_FIELDS(ranks, threads)
};

/// Open MPI's mapping and binding within a host. Objects have Hydra's names.
struct OpenMpiPolicy {
    std::string map_by;  ///< "machine" for slot and node; empty: Open MPI's default
    std::string bind_to;  ///< empty: Open MPI's default, which is dropped if it would overload a CPU
    std::uint32_t cpus_per_rank = 0;  ///< PE=N
    std::uint32_t ranks_per_object = 0;  ///< ppr:N:OBJECT
    IOLAUS_FIELDS(map_by, bind_to, cpus_per_rank, ranks_per_object)
};

/// Intel MPI's pinning, which divides a host into domains and gives each rank one.
struct IntelPinning {
    enum class Order : std::uint8_t { bunch, compact, spread, scatter };

    // If none of these four is set, the ranks divide all CPUs among them.
    std::vector<RangeSet> listed_domains;
    std::string domain_object;  ///< by Hydra's name
    std::uint32_t domain_size = 0;  ///< in CPUs
    bool domain_fits_threads = false;  ///< the size is OMP_NUM_THREADS

    Order order = Order::bunch;
    bool one_cpu_per_core = false;
    bool takes_first_objects = false;  ///< for a processor list: the first packages, caches or cores, one each
    RangeSet included;  ///< empty: all CPUs
    RangeSet excluded;
    IOLAUS_FIELDS(listed_domains, domain_object, domain_size, domain_fits_threads, order, one_cpu_per_core,
                  takes_first_objects, included, excluded)
};

struct PlacementRequest {
    // In Hydra's grammar, with `auto`; empty when not given.
    std::string bind_to;
    std::string map_by;
    std::string membind;

    std::optional<std::uint32_t> cpus_per_rank;  ///< --cpus-per-rank
    std::optional<std::uint32_t> scheduler_cpus_per_rank;  ///< Slurm's CPUs per task, where it applies
    bool scheduler_set_threads = false;  ///< PBS set OMP_NUM_THREADS, and the user did not
    std::vector<ThreadRun> chunk_threads;  ///< from rank 0 on, if the chunks of a PBS job differ
    std::optional<std::uint32_t> gpus_per_rank;
    std::optional<std::uint32_t> gpu_subdevices_per_rank;
    Oversubscribe oversubscribe = Oversubscribe::warn;

    // Open MPI's requests that Hydra's grammar cannot express.
    std::string cpu_set;  ///< --cpu-set: the logical cores that the job may use
    std::uint32_t ranks_per_object = 0;  ///< ppr:N:OBJ: each `map_by` object takes N ranks in a row
    std::map<RankId, std::string> rank_slots;  ///< a rank file's slot= lists
    std::string rank_by;  ///< --rank-by: consecutive ranks are bound in consecutive objects of this kind
    bool hwthreads_as_cpus = false;  ///< `cpu_set` and `rank_slots` number hardware threads, not cores

    // Other launchers' rules, which apply only where `bind_to` is empty.
    std::vector<OpenMpiPolicy> open_mpi;  ///< for each block, or one for all
    std::optional<IntelPinning> intel;
    std::vector<std::uint32_t> depths;  ///< PALS: the consecutive CPUs of a rank, for each block or one for all
    bool exceeds_slots = false;  ///< Open MPI then binds only on request
    std::uint32_t assumed_cores = 0;  ///< the launch host's cores, if other hosts' slots were derived from them

    /// For a plain command, whose pool has placed it. Nothing else here applies to one.
    RangeSet granted_cpus;

    bool print_masks = false;  ///< HYDRA_TOPO_DEBUG
    bool report_bindings = false;
    bool show_map = false;  ///< --dry-run and --display-map

    IOLAUS_FIELDS(bind_to, map_by, membind, cpus_per_rank, scheduler_cpus_per_rank, scheduler_set_threads,
                  chunk_threads, gpus_per_rank, gpu_subdevices_per_rank, oversubscribe, cpu_set,
                  ranks_per_object, rank_slots, rank_by, hwthreads_as_cpus, open_mpi, intel, depths,
                  exceeds_slots, assumed_cores, granted_cpus, print_masks, report_bindings, show_map)
};

}  // namespace iolaus
