#include "launcher/hosts/available_slots.hpp"

#include <algorithm>
#include <iterator>

#include "base/error.hpp"
#include "base/log.hpp"
#include "launcher/hosts/host_file.hpp"
#include "launcher/hosts/host_lookup.hpp"
#include "launcher/hosts/limits.hpp"
#include "launcher/hosts/slot_arranger.hpp"

namespace iolaus::planning {
namespace {

class SlotFinder {
public:
    SlotFinder(const Options& options, const Environment& environment, StarterKind starter,
               HostDirectory& directory)
        : options_(options),
          request_(options.hosts),
          environment_(environment),
          starter_(starter),
          directory_(directory),
          arranger_(directory) {}

    AvailableSlots find(const Scheduler* scheduler) {
        if (!request_.file.empty() && !(request_.file_yields_to_allocation && scheduler != nullptr))
            read_file();
        if (scheduler != nullptr) take_allocation(*scheduler);
        check_size_of_lists();
        if (request_.ppr_is_implied && (file_ || scheduler != nullptr)) request_.ppr_object.clear();

        const BlockMapping job_mapping{request_, options_.placement.ranks_per_object};
        HostList all_of_blocks;
        for (const BlockOptions& block : options_.blocks) {
            std::optional<Slots>& slots = available_.of_blocks.emplace_back();
            if (!block.names_hosts()) continue;
            auto [list, source] = hosts_of_block(block);
            slots = arranger_.arrange(list, source, block.mapping ? *block.mapping : job_mapping);
            std::move(list.entries.begin(), list.entries.end(), std::back_inserter(all_of_blocks.entries));
        }
        auto [common, source] = common_hosts(std::move(all_of_blocks));
        for (std::size_t index = 0; index < options_.blocks.size(); ++index) {
            const BlockOptions& block = options_.blocks[index];
            if (block.names_hosts() || !block.mapping) continue;
            HostList copy = counted_copy(common);
            available_.of_blocks[index] = arranger_.arrange(copy, source, *block.mapping);
        }
        available_.common = arranger_.arrange(common, source, job_mapping);
        available_.universe = common.total_slots();
        available_.assumed_cores = arranger_.assumed_cores();
        warn(arranger_.warning());
        // The scheduler's number of tasks applies only if no option has changed its slots.
        if (available_.common.total() != allocated_slots_ || request_.sets_slots())
            available_.default_ranks.reset();
        return std::move(available_);
    }

private:
    using SourcedList = std::pair<HostList, HostSource>;

    bool lists_hosts() const { return !request_.list.empty() || file_; }

    std::string without_relative_hosts(const std::string& text) const {
        const std::optional<HostList>& known = file_ ? file_ : allocated_;
        return known && text.find("+n") != text.npos ? with_relative_hosts_named(text, *known) : text;
    }

    /// The limits hold for all the lists of a command together.
    void check_size_of_lists() const {
        HostListSize total = measure_host_list(without_relative_hosts(request_.list), "-hosts");
        for (const BlockOptions& block : options_.blocks) {
            const HostListSize size = measure_host_list(without_relative_hosts(block.hosts), "-host");
            try {
                total.add(size);
            } catch (const Error& error) {
                fail("the host lists of the blocks have {}", error.what());
            }
        }
    }

    void read_file() {
        if (request_.file == "HYDRA_USE_LOCALHOST") {
            file_ = this_host_alone();
        } else if (request_.file_text) {
            file_ = parse_host_file(*request_.file_text, request_.file);
        } else if (!request_.file_yields_to_allocation) {
            file_ = read_host_file(request_.file);
        } else {
            file_ = read_optional_host_file(request_.file);
        }
    }

    /// Counts a list that one more block holds against the limit for all lists.
    HostList counted_copy(HostList list) {
        copied_hosts_ += list.entries.size();
        if (copied_hosts_ > max_hosts)
            fail("the blocks have more than the limit of {} hosts in all", max_hosts);
        return list;
    }

    SourcedList hosts_of_block(const BlockOptions& block) {
        if (!block.hosts.empty()) return {named_hosts(block.hosts, "-host"), HostSource::list};
        return {spelt_for_starter(counted_copy(read_host_file(block.host_file))), HostSource::file};
    }

    bool every_block_has_hosts() const {
        return std::all_of(options_.blocks.begin(), options_.blocks.end(),
                           [](const BlockOptions& block) { return block.names_hosts(); });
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
        HostList list = parse_host_list(without_relative_hosts(text), option);
        if (file_ && !file_lookup_) file_lookup_.emplace(*file_);
        if (file_) complete_from_file(list, *file_lookup_, !request_.rules.lists_keep_own_slots);
        return spelt_for_starter(std::move(list));
    }

    /// The hosts of the blocks that name none, from the source with the highest precedence.
    SourcedList common_hosts(HostList all_of_blocks) {
        if (!request_.list.empty()) return {named_hosts(request_.list, "-hosts"), HostSource::list};
        if (file_) return {spelt_for_starter(std::move(*file_)), HostSource::file};
        if (allocated_) return {std::move(*allocated_), HostSource::allocation};
        // The rules have been applied to the blocks' lists, so their slots are as final as an allocation's.
        if (every_block_has_hosts()) return {std::move(all_of_blocks), HostSource::allocation};

        if (request_.resource_manager.empty()) warn(warning_for_hostless_job(environment_));
        available_.is_default = !request_.sets_slots() && !request_.rules.default_host_has_cores;
        return {this_host_alone(), HostSource::nothing};
    }

    void warn(std::string text) {
        if (!text.empty()) available_.warnings.push_back(std::move(text));
    }

    const Options& options_;
    HostRequest request_;
    const Environment& environment_;
    StarterKind starter_;
    HostDirectory& directory_;
    SlotArranger arranger_;
    std::uint64_t copied_hosts_ = 0;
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
