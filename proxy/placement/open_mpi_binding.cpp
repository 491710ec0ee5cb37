// Each rank is first mapped to an object, and then bound to the least used binding object that overlaps it.
#include "proxy/placement/open_mpi_binding.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace iolaus::placement {
namespace {

class OpenMpiBinder {
public:
    OpenMpiBinder(const Topology& usable, const PlacementRequest& request, const BindingTask& task)
        : host_(usable),
          request_(request),
          task_(task),
          cpu_level_(request.hwthreads_as_cpus ? Level::hwthread : Level::core) {}

    Bindings bind() {
        Bindings bindings{.sharing = Sharing::equal_sets, .holds_cpus = false};
        std::vector<RangeSet> locations;
        for (std::size_t rank = 0; rank < task_.ranks.size(); ++rank) {
            const OpenMpiPolicy& policy = policy_of(rank);
            // With ppr, each block starts again at the first object.
            if (rank > 0 && task_.apps[rank] != task_.apps[rank - 1] && policy.ranks_per_object > 0)
                mapped_.clear();
            locations.push_back(map_rank(policy));
            if (policy.bind_to == "none") {
                bindings.cpus.emplace_back();
                continue;
            }
            const Level level = binding_level(policy);
            bindings.cpus.push_back(bind_rank(locations.back(), level, policy.cpus_per_rank));
            bindings.holds_cpus |= level >= Level::core;
        }
        if (is_overloaded_ || request_.exceeds_slots || overlap(task_.busy, host_.cpus)) {
            drop_default_bindings(bindings.cpus);
        }
        if (!request_.rank_by.empty()) bindings.cpus = in_rank_order(locations, bindings.cpus);
        return bindings;
    }

private:
    const OpenMpiPolicy& policy_of(std::size_t rank) const {
        const std::uint32_t app = task_.apps[rank];
        return request_.open_mpi[task_.is_spawned || app >= request_.open_mpi.size() ? 0 : app];
    }

    Level level_named(std::string_view option, const std::string& name) const {
        const Level level = std::get<Level>(parse_objects(option, name).kind);
        if (host_.at(level).empty()) fail("{} {}: the host has none; lstopo shows what it has", option, name);
        return level;
    }

    /// Small jobs are usually latency benchmarks, which Open MPI keeps on single cores.
    Level default_level() const {
        if (task_.job_size <= 2) return cpu_level_;
        return host_.at(Level::numa).empty() ? Level::machine : Level::numa;
    }

    Level mapping_level(const OpenMpiPolicy& policy) const {
        const Level level = policy.map_by.empty() ? default_level() : level_named("--map-by", policy.map_by);
        return policy.cpus_per_rank > 1 && level >= cpu_level_ ? Level::machine : level;
    }

    Level binding_level(const OpenMpiPolicy& policy) const {
        if (!policy.bind_to.empty()) return level_named("--bind-to", policy.bind_to);
        if (policy.cpus_per_rank > 0) return cpu_level_;
        const bool maps_by_object =
            !policy.map_by.empty() && policy.map_by != "machine" && policy.ranks_per_object == 0;
        return maps_by_object ? mapping_level(policy) : default_level();
    }

    RangeSet map_rank(const OpenMpiPolicy& policy) {
        const Level level = mapping_level(policy);
        const std::vector<Domain>& objects = host_.at(level);
        if (objects.empty()) return host_.cpus;
        const std::size_t position = mapped_[level]++;
        return objects[position / std::max(policy.ranks_per_object, 1U) % objects.size()].cpus;
    }

    RangeSet bind_rank(const RangeSet& location, Level level, std::uint32_t wanted_cpus) {
        const std::vector<Domain>& objects = host_.at(level);
        if (objects.empty()) return {};
        const auto [entry, is_new] = bound_.try_emplace(level);
        std::vector<std::size_t>& ranks = entry->second;
        if (is_new) {
            for (const Domain& object : objects) ranks.push_back(overlap(object.cpus, task_.busy) ? 1 : 0);
        }
        std::optional<std::size_t> first;
        for (std::size_t index = 0; index < objects.size(); ++index) {
            if ((!first || ranks[index] < ranks[*first]) && overlap(objects[index].cpus, location))
                first = index;
        }
        RangeSet cpus;
        std::size_t taken = 0;
        for (std::size_t step = 0; step < objects.size() && taken < std::max(wanted_cpus, 1U); ++step) {
            const std::size_t index = (first.value_or(0) + step) % objects.size();
            const std::size_t capacity = host_.numbers_of(cpu_level_, objects[index].cpus).size();
            is_overloaded_ |= ++ranks[index] > capacity;
            cpus.add(objects[index].cpus);
            taken += capacity;
        }
        return cpus;
    }

    void drop_default_bindings(std::vector<RangeSet>& cpus) const {
        for (std::size_t rank = 0; rank < cpus.size(); ++rank) {
            const OpenMpiPolicy& policy = policy_of(rank);
            if (policy.bind_to.empty() && policy.cpus_per_rank == 0) cpus[rank] = {};
        }
    }

    /// --rank-by OBJECT goes round those objects, and numbers the first rank left that is mapped to each.
    std::vector<RangeSet> in_rank_order(std::vector<RangeSet>& locations,
                                        const std::vector<RangeSet>& cpus) const {
        const std::vector<Domain>& objects = host_.at(level_named("--rank-by", request_.rank_by));
        std::vector<RangeSet> ordered;
        for (std::size_t before = SIZE_MAX; std::exchange(before, ordered.size()) != ordered.size();) {
            for (const Domain& object : objects) {
                const auto is_there = [&](const RangeSet& location) { return overlap(location, object.cpus); };
                const auto found = std::find_if(locations.begin(), locations.end(), is_there);
                if (found == locations.end()) continue;
                ordered.push_back(cpus[static_cast<std::size_t>(found - locations.begin())]);
                *found = {};
            }
        }
        return ordered.size() == cpus.size() ? ordered : cpus;
    }

    const Topology& host_;
    const PlacementRequest& request_;
    const BindingTask& task_;
    Level cpu_level_;  ///< what Open MPI counts as one CPU
    std::map<Level, std::size_t> mapped_;  ///< the ranks mapped so far
    std::map<Level, std::vector<std::size_t>> bound_;  ///< the ranks bound to each object
    bool is_overloaded_ = false;
};

}  // namespace

Bindings bind_as_open_mpi(const Topology& usable, const PlacementRequest& request, const BindingTask& task) {
    return OpenMpiBinder(usable, request, task).bind();
}

}  // namespace iolaus::placement
