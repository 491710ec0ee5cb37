#include "proxy/placement/job_placer.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "proxy/gpu_lists.hpp"
#include "proxy/placement/affinity.hpp"
#include "proxy/placement/cgroup.hpp"
#include "proxy/placement/discovery.hpp"
#include "proxy/placement/gpu_devices.hpp"
#include "proxy/placement/host_map.hpp"
#include "proxy/placement/memory_binding.hpp"
#include "proxy/placement/openmp_probe.hpp"
#include "proxy/placement/visible_gpus.hpp"
#include "proxy/rank_environment.hpp"

namespace iolaus::placement {
namespace {

std::optional<GpuRequest> gpu_request_of(const PlacementRequest& request) {
    if (request.gpu_subdevices_per_rank) return GpuRequest{*request.gpu_subdevices_per_rank, true};
    if (request.gpus_per_rank) return GpuRequest{*request.gpus_per_rank, false};
    return std::nullopt;
}

class JobPlacer {
public:
    JobPlacer(LocalJob& job, const Host& host, const HeldResources& held_resources)
        : job_(job),
          request_(job.plan.placement),
          rule_(parse_binding(host.binding.empty() ? request_.bind_to : host.binding, request_.map_by)),
          memory_(request_.membind),
          follows_dialect_(host.binding.empty() && has_dialect_binding(request_)),
          is_launch_host_(host.is_local),
          resources_(job.ranks.size()) {
        for (const auto& [rank, held] : held_resources) {
            cpu_request_.earlier.push_back(held.load);
            gpus_in_use_.insert(gpus_in_use_.end(), held.gpus.devices.begin(), held.gpus.devices.end());
        }
    }

    PlacementReport place(HeldResources& held_resources) {
        read_host();
        count_threads();
        if (binds()) bind();
        if (checks_core_count()) check_core_count();
        check_cpus();
        if (!is_launch_host_) check_gpu_lists();
        if (const auto gpus = gpu_request_of(request_)) assign_gpus(*gpus);
        if (request_.print_masks || request_.report_bindings) list_bindings();
        if (request_.show_map) draw_map();
        for (const LocalRank& rank : job_.ranks) {
            resources_[rank.local_index].load = cpu_request_.ranks[rank.local_index];
            held_resources[&rank] = std::move(resources_[rank.local_index]);
        }
        return std::move(report_);
    }

private:
    bool binds() const {
        return !std::holds_alternative<NoBinding>(rule_) || follows_dialect_ || !request_.cpu_set.empty() ||
               !request_.rank_slots.empty();
    }

    bool checks_core_count() const {
        return request_.assumed_cores > 0 && !is_launch_host_ && !job_.plan.parent;
    }

    void check_core_count() {
        const std::size_t cores = host_.at(Level::core).size();
        if (cores == request_.assumed_cores) return;
        report_.notices.push_back(fmt::format(
            "the host has {}, but its slots were counted from the launch host's {}; give its slots in the host "
            "file, or use -ppn",
            counted(cores, "core"), request_.assumed_cores));
    }

    const Environment& environment_of(const LocalRank& rank) const { return job_.apps[rank.app].environment; }

    /// Returns nothing if the job does not need the topology.
    std::optional<Detail> needed_detail() const {
        if (const auto gpus = gpu_request_of(request_); gpus && gpus->per_rank > 0) {
            const auto has_list = [&](const LocalRank& rank) { return lists_whole_gpus(environment_of(rank)); };
            const bool all_listed = std::all_of(job_.ranks.begin(), job_.ranks.end(), has_list);
            if (!all_listed || gpus->counts_tiles || binds()) return Detail::gpus;
        }
        if (const auto* objects = std::get_if<ObjectBinding>(&rule_); objects && objects->bind.is_device()) {
            const DeviceKind kind = std::get<DeviceKind>(objects->bind.kind);
            return kind == DeviceKind::gpu || kind == DeviceKind::gpu_tile ? Detail::gpus : Detail::devices;
        }
        if (binds() || request_.show_map || checks_core_count() || topology_is_overridden())
            return Detail::cpus;
        return std::nullopt;
    }

    void read_host() {
        const std::optional<Detail> detail = needed_detail();
        if (detail) host_ = host_topology(*detail);
        capacity_.cpus = host_.is_this_machine ? inherited_mask() : host_.cpus;
        if (host_.is_this_machine) capacity_.quota = Cgroups::of_this_process().tightest_cpu_quota();
        if (host_.is_this_machine) {
            for (Gpu& gpu : host_.gpus) inspect_device(gpu, "");
        }
        if (detail) capacity_.cpus = usable_cpus(host_, capacity_.cpus, request_);
    }

    bool app_links_openmp(std::uint32_t app) {
        const auto [entry, is_new] = links_openmp_.try_emplace(app);
        if (is_new)
            entry->second =
                links_openmp(job_.apps[app].program, job_.apps[app].environment, job_.plan.apps[app].directory);
        return entry->second;
    }

    Threads threads_of(const LocalRank& rank) {
        std::optional<std::uint32_t> asked = chunk_threads_of(job_.plan, rank.id);
        if (!asked) asked = openmp_threads(environment_of(rank));
        const bool is_set_by_scheduler =
            request_.scheduler_set_threads && !job_.plan.apps[rank.app].variables.has("OMP_NUM_THREADS");
        if (asked && is_set_by_scheduler && !app_links_openmp(rank.app)) asked.reset();
        return threads_per_rank(request_, asked);
    }

    void count_threads() {
        for (const LocalRank& rank : job_.ranks) cpu_request_.ranks.push_back({.threads = threads_of(rank)});
    }

    BindingTask binding_task() const {
        BindingTask task{.rule = rule_,
                         .job_size = job_.plan.size(),
                         .follows_dialect = follows_dialect_,
                         .is_spawned = job_.plan.parent.has_value(),
                         .usable = capacity_.cpus,
                         .claimed = claimed_};
        for (const LocalRank& rank : job_.ranks) task.ranks.push_back(rank.id);
        for (const LocalRank& rank : job_.ranks) task.apps.push_back(rank.app);
        for (const Load& rank : cpu_request_.ranks) task.threads.push_back(rank.threads.if_known());
        for (const Load& rank : cpu_request_.earlier) task.busy.add(rank.cpus);
        return task;
    }

    void bind() {
        const Claims claims = Claims::on_this_host();
        Claims::Lock lock;
        if (host_.is_this_machine && std::holds_alternative<AutoBinding>(rule_)) {
            lock = claims.lock();
            claimed_ = claims.claimed_among(host_.cpus);
        }
        Topology visible = host_;
        visible.gpus = gpus_for_binding(host_.gpus, environment_of(job_.ranks.front()));
        Bindings bindings = bind_ranks(visible, request_, binding_task());
        cpu_request_.sharing = bindings.sharing;
        report_.notices = std::move(bindings.notices);
        if (const auto notice = memory_.notice()) report_.notices.push_back(*notice);

        RangeSet already_claimed;
        for (LocalRank& rank : job_.ranks) {
            const RangeSet& cpus = bindings.cpus[rank.local_index];
            cpu_request_.ranks[rank.local_index].cpus = cpus;
            const std::optional<MemoryPolicy> policy = memory_.policy_for(host_, cpus);
            if (!host_.is_this_machine) continue;
            rank.cpus = cpus;
            rank.memory_policy = policy;
            if (bindings.holds_cpus)
                resources_[rank.local_index].claims = claims.claim(without(cpus, already_claimed));
            already_claimed.add(cpus);
        }
    }

    /// Returns the request that results if OpenMP programs without a thread count start a thread for each CPU.
    template <typename Test>
    CpuRequest with_openmp_default(Test is_openmp) const {
        CpuRequest cpu_request = cpu_request_;
        for (const LocalRank& rank : job_.ranks) {
            Load& load = cpu_request.ranks[rank.local_index];
            const std::size_t cpus = (load.cpus.empty() ? capacity_.cpus : load.cpus).size();
            const Threads threads = default_openmp_threads(environment_of(rank), cpus);
            if (threads.count > load.threads.count && !openmp_threads(environment_of(rank)) &&
                is_openmp(rank.app)) {
                load.threads = threads;
            }
        }
        return cpu_request;
    }

    MessageContext message_context() const {
        MessageContext context{.ranks_option = job_.ranks.size() == job_.plan.size() ? "-n" : "-ppn"};
        if (job_.plan.parent) context.ranks_option.clear();
        if (host_.is_this_machine) context.mask_source = source_of_mask(capacity_.cpus);
        if (!request_.cpu_set.empty()) context.mask_source = "--cpu-set";
        return context;
    }

    void check_cpus() {
        // Read the programs' files only if the job would be oversubscribed were they all to use OpenMP.
        if (!find_oversubscription(with_openmp_default([](std::uint32_t /*app*/) { return true; }), capacity_))
            return;
        cpu_request_ = with_openmp_default([&](std::uint32_t app) { return app_links_openmp(app); });
        const std::optional<Oversubscription> oversubscription = find_oversubscription(cpu_request_, capacity_);
        if (!oversubscription) return;
        job_.oversubscribed = true;
        if (request_.oversubscribe != Oversubscribe::allow)
            report_.cpu_shortage = describe(*oversubscription, message_context());
    }

    void check_gpu_lists() {
        const Environment login = Environment::of_this_process();
        const bool assigns_gpus = gpu_request_of(request_).value_or(GpuRequest()).per_rank > 0;
        for (std::size_t app = 0; app < job_.apps.size(); ++app) {
            if (job_.apps[app].program.empty()) continue;
            const auto withheld = find_withheld_gpu_list(job_.plan.inherited, job_.plan.apps[app],
                                                         job_.apps[app].environment, login);
            if (!withheld) continue;
            if (assigns_gpus) require_own_gpus(*withheld, host_.gpus);
            if (withheld->notice) report_.notices.push_back(*withheld->notice);
        }
    }

    void assign_gpus(const GpuRequest& gpus) {
        std::vector<GpuRank> gpu_ranks;
        for (const LocalRank& rank : job_.ranks)
            gpu_ranks.push_back({&environment_of(rank), cpu_request_.ranks[rank.local_index].cpus});
        GpuShares shares = share_gpus(gpus, gpu_ranks, host_.gpus, gpus_in_use_);
        for (std::size_t index = 0; index < resources_.size(); ++index)
            resources_[index].gpus = std::move(shares.ranks[index]);
        if (request_.oversubscribe != Oversubscribe::allow) report_.gpu_shortage = shares.shortage;
    }

    void list_bindings() {
        report_.mask_width = host_.cpus.empty() ? 0 : host_.cpus.back() + 1;
        for (const LocalRank& rank : job_.ranks) {
            const RangeSet& cpus = cpu_request_.ranks[rank.local_index].cpus;
            report_.bindings.push_back({rank.id, cpus, host_.numbers_of(Level::package, cpus),
                                        host_.numbers_of(Level::core, cpus),
                                        join(resources_[rank.local_index].gpus.devices, ",")});
        }
    }

    void draw_map() {
        HostMap map = map_host(host_, cpu_request_, capacity_.cpus, claimed_);
        if (gpu_request_of(request_).value_or(GpuRequest()).per_rank > 0) {
            for (const RankResources& rank : resources_) map.gpus.push_back(join(rank.gpus.devices, ","));
        }
        report_.map = std::move(map);
    }

    LocalJob& job_;
    const PlacementRequest& request_;
    BindingRule rule_;
    MemoryBinding memory_;
    bool follows_dialect_;
    bool is_launch_host_;
    std::vector<std::string> gpus_in_use_;

    Topology host_{.is_this_machine = true};  ///< empty unless the job needs it
    CpuCapacity capacity_;
    RangeSet claimed_;
    std::map<std::uint32_t, bool> links_openmp_;  ///< by app

    CpuRequest cpu_request_;
    std::vector<RankResources> resources_;
    PlacementReport report_;
};

}  // namespace

PlacementReport place_job(LocalJob& job, const Host& host, HeldResources& held_resources) {
    return JobPlacer(job, host, held_resources).place(held_resources);
}

}  // namespace iolaus::placement
