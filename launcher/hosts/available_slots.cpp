#include "launcher/hosts/available_slots.hpp"

#include <algorithm>
#include <iterator>

#include "base/error.hpp"
#include "base/log.hpp"
#include "launcher/hosts/host_file.hpp"
#include "launcher/hosts/limits.hpp"
#include "launcher/hosts/object_count.hpp"

namespace iolaus::planning {
namespace {

/// Finds a host of a list by any spelling of its name. A host's entries are added up.
class HostLookup {
public:
    explicit HostLookup(const HostList& list) {
        for (const HostEntry& entry : list.entries) {
            Found& found = by_key_.try_emplace(host_key(entry.name), Found{&entry}).first->second;
            found.slots = std::min(found.slots + entry.slots, max_host_slots);
        }
    }

    struct Found {
        const HostEntry* first = nullptr;
        std::uint32_t slots = 0;
    };
    const Found* find(std::string_view name) const {
        const auto found = by_key_.find(host_key(name));
        return found == by_key_.end() ? nullptr : &found->second;
    }

private:
    std::unordered_map<std::string, Found> by_key_;
};

/// As in Open MPI, a list beside a host file picks hosts from it, and the file supplies the missing settings.
void complete_from_file(HostList& list, const HostLookup& file) {
    for (HostEntry& entry : list.entries) {
        const auto* known = file.find(entry.name);
        if (known == nullptr) continue;
        if (!entry.states_slots) entry.slots = known->slots;
        if (entry.user.empty()) entry.user = known->first->user;
        entry.states_slots |= known->first->states_slots || known->slots > 1;
        entry.binding = known->first->binding;
        entry.max_slots = known->first->max_slots;
    }
}

/// srun knows a node only by Slurm's name for it: not in other letter case, nor with a domain added.
void spell_as_allocated(HostList& list, const HostLookup& allocated) {
    for (HostEntry& entry : list.entries) {
        const auto* known = allocated.find(entry.name);
        if (known == nullptr) known = allocated.find(entry.name.substr(0, entry.name.find('.')));
        if (known != nullptr) entry.name = known->first->name;
    }
}

/// The limits hold for all the lists of a command together.
void check_size_of_lists(const Options& options) {
    HostListSize total = measure_host_list(options.hosts.list, "-hosts");
    for (const BlockOptions& block : options.blocks) {
        const HostListSize size = measure_host_list(block.hosts, "-host");
        try {
            total.add(size);
        } catch (const Error& error) {
            fail("the host lists of the blocks have {}", error.what());
        }
    }
}

class SlotFinder {
public:
    SlotFinder(const Options& options, const Environment& environment, StarterKind starter,
               HostDirectory& directory)
        : options_(options),
          request_(options.hosts),
          environment_(environment),
          starter_(starter),
          directory_(directory) {}

    AvailableSlots find(const Scheduler* scheduler) {
        check_size_of_lists(options_);
        if (!request_.file.empty()) {
            file_ = request_.file == "HYDRA_USE_LOCALHOST" ? this_host_alone() : read_host_file(request_.file);
        }
        if (scheduler != nullptr) take_allocation(*scheduler);
        if (request_.ppr_is_implied && (file_ || scheduler != nullptr)) request_.ppr_object.clear();

        HostList all_of_blocks;
        for (const BlockOptions& block : options_.blocks) {
            std::optional<Slots>& slots = available_.of_blocks.emplace_back();
            if (block.hosts.empty()) continue;
            HostList list = named_hosts(block.hosts, "-host");
            slots = arrange(list);
            std::move(list.entries.begin(), list.entries.end(), std::back_inserter(all_of_blocks.entries));
        }
        HostList common = common_hosts(std::move(all_of_blocks));
        available_.common = arrange(common);
        available_.universe = common.total_slots();
        // The scheduler's number of tasks holds only for its slots as it gave them.
        if (available_.common.total() != allocated_slots_ || sets_slots()) available_.default_ranks.reset();
        return std::move(available_);
    }

private:
    bool sets_slots() const { return request_.ranks_per_host || !request_.ppr_object.empty(); }
    bool lists_hosts() const { return !request_.list.empty() || file_; }

    bool every_block_has_hosts() const {
        return std::all_of(options_.blocks.begin(), options_.blocks.end(),
                           [](const BlockOptions& block) { return !block.hosts.empty(); });
    }

    void take_allocation(const Scheduler& scheduler) {
        Allocation allocation;
        try {
            allocation = read_allocation(scheduler, environment_);
        } catch (const Error& error) {
            if (!lists_hosts() && !every_block_has_hosts()) throw;
            return trace("using the listed hosts alone: {}", error.what());
        }
        for (HostEntry& entry : allocation.hosts.entries) entry.states_slots = true;
        allocated_slots_ = allocation.hosts.total_slots();
        allocated_ = std::move(allocation.hosts);
        available_.allocated_tasks = allocation.tasks.value_or(allocated_slots_);
        available_.cpus_per_task = allocation.cpus_per_task;
        available_.slurm_components = std::move(allocation.components);
        if (lists_hosts()) return;
        available_.default_ranks = allocation.tasks;
        warn(std::move(allocation.warning));
    }

    HostList this_host_alone() const { return {.entries = {{.name = directory_.launch_host_name()}}}; }

    HostList spelt_for_starter(HostList list) {
        if (!allocated_ || starter_ != StarterKind::slurm) return list;
        if (!allocated_lookup_) allocated_lookup_.emplace(*allocated_);
        spell_as_allocated(list, *allocated_lookup_);
        return list;
    }

    HostList named_hosts(const std::string& text, std::string_view option) {
        HostList list = parse_host_list(text, option);
        if (file_ && !file_lookup_) file_lookup_.emplace(*file_);
        if (file_) complete_from_file(list, *file_lookup_);
        return spelt_for_starter(std::move(list));
    }

    /// The hosts of the blocks that name none, from the source with the highest precedence.
    HostList common_hosts(HostList all_of_blocks) {
        if (!request_.list.empty()) return named_hosts(request_.list, "-hosts");
        if (file_) return spelt_for_starter(std::move(*file_));
        if (allocated_) return std::move(*allocated_);
        if (every_block_has_hosts()) return all_of_blocks;

        if (request_.resource_manager.empty()) warn(warning_for_hostless_job(environment_));
        available_.is_default = !sets_slots();
        return this_host_alone();
    }

    void warn(std::string text) {
        if (!text.empty()) available_.warnings.push_back(std::move(text));
    }

    /// Hydra's steps, in its order: drop the launch host, overwrite the slots, sort.
    Slots arrange(HostList& list) {
        if (request_.skip_launch_host) directory_.remove_launch_host(list);
        if (list.entries.empty()) fail("-skip-launch-node leaves no host; list another with -hosts or -f");

        Slots slots = directory_.enter(list);
        slots.round_robin = request_.round_robin;
        if (request_.counts_hosts_once || !request_.ppr_object.empty()) slots.gather();
        if (sets_slots()) {
            const std::uint32_t each = slots_for_each_host(slots);
            for (SlotRun& entry : slots.listed) entry.count = each;
            slots.are_stated = true;
        }
        if (slots.round_robin) slots.gather();
        if (request_.order != HostOrder::as_listed) {
            std::stable_sort(slots.listed.begin(), slots.listed.end(),
                             [&](const SlotRun& one, const SlotRun& other) {
                                 return request_.order == HostOrder::ascending ? one.count < other.count
                                                                               : one.count > other.count;
                             });
        }
        return slots;
    }

    std::uint32_t slots_for_each_host(const Slots& slots) const {
        std::uint64_t each = request_.ranks_per_host.value_or(1);
        if (!request_.ppr_object.empty()) {
            // mpiexec's own mask says nothing about other hosts.
            const bool is_local_job =
                slots.listed.size() == 1 && slots.listed.front().host == launch_host_index;
            each = std::uint64_t{options_.placement.ranks_per_object} *
                   count_objects(request_.ppr_object, is_local_job);
        }
        if (each == 0 || each > max_host_slots)
            fail("a host takes from 1 to {} ranks, not {}", max_host_slots, each);
        return static_cast<std::uint32_t>(each);
    }

    const Options& options_;
    HostRequest request_;
    const Environment& environment_;
    StarterKind starter_;
    HostDirectory& directory_;
    std::optional<HostList> file_;
    std::optional<HostList> allocated_;
    std::optional<HostLookup> file_lookup_;
    std::optional<HostLookup> allocated_lookup_;
    std::uint64_t allocated_slots_ = 0;
    AvailableSlots available_;
};

}  // namespace

AvailableSlots find_available_slots(const Options& options, const Environment& environment,
                                    const Scheduler* scheduler, StarterKind starter, HostDirectory& directory) {
    return SlotFinder(options, environment, starter, directory).find(scheduler);
}

}  // namespace iolaus::planning
