#include "proxy/pmi/job_host.hpp"

#include "base/text.hpp"
#include "proxy/placement/topology_file.hpp"

namespace iolaus {

pmi::WorldFacts PmiJobHost::facts() const {
    const JobPlan& plan = job_.plan;
    pmi::WorldFacts facts{.name = plan.name,
                          .size = plan.size(),
                          .universe_size = plan.universe_size,
                          .is_singleton = plan.singleton_port.has_value()};
    for (const LocalRank& rank : job_.ranks) facts.local_ranks.add(rank.id);
    if (plan.parent) {
        // Only the hosts of the parent job know its name. Clients only test for a name.
        const auto parent = core_.jobs().find(plan.parent->job);
        facts.parent_name = parent != core_.jobs().end() ? parent->second->plan.name : "parent";
    }
    return facts;
}

std::optional<std::string> PmiJobHost::provided_value(RankId asker, const std::string& key) {
    if (key == "PMI_process_mapping") return mapping_.for_rank(local(asker));
    if (key == "PMI_hwloc_xmlfile" && !job_.apps[app_of(asker)].environment.has("HWLOC_XMLFILE")) {
        return topology_file(core_.scratch());
    }
    const std::string& kinds = job_.plan.settings.memory_alloc_kinds;
    if (key == "PMI_mpi_memory_alloc_kinds" && !kinds.empty()) return kinds;
    const auto initial = job_.plan.initial_keys.find(key);
    if (initial == job_.plan.initial_keys.end()) return std::nullopt;
    return initial->second;
}

void PmiJobHost::initialised(RankId rank) {
    // The option reaches ranks as this variable of Open MPI's. PMI has no way to pass it on.
    const auto handler = job_.plan.apps[app_of(rank)].variables.get("OMPI_MCA_mpi_initial_errhandler");
    if (handler && lower_case(*handler) != "mpi_errors_are_fatal") {
        core_.say("warning: this MPI library ignores -initial-errhandler; call MPI_Comm_set_errhandler");
    }
    job_.rank_initialised(local(rank));
}

void PmiJobHost::finalized(RankId rank) {
    local(rank).pmi_client.reset();
    job_.rank_finalized(local(rank));
}

void PmiJobHost::aborted(RankId rank, int code, const std::string& stderr_tail) {
    if (!stderr_tail.empty()) job_.output().write_stderr(local(rank), stderr_tail + '\n');
    job_.rank_aborted(local(rank), code);
}

void PmiJobHost::fence(const std::string& name, const RangeSet& members, std::string data,
                       std::function<void(std::string_view)> done) {
    std::string full_name = fmt::format("pmi {} {}", job_.plan.id, name);
    if (job_.plan.settings.auto_cleanup || name == pmi::world_barrier) {
        return core_.fence(full_name, hosts_of(members), std::move(data),
                           job_.while_alive([done = std::move(done)](FenceData all_data) {
                               done(join_pieces(std::move(all_data)));
                           }));
    }
    GroupFence& fence = group_fences_[++last_group_fence_];
    fence = {
        .name = std::move(full_name), .members = members, .data = std::move(data), .done = std::move(done)};
    meet_living_hosts(last_group_fence_, fence);
}

void PmiJobHost::note_death(RankId rank) {
    dead_.add(rank);
    for (auto& [number, fence] : group_fences_) meet_living_hosts(number, fence);
}

/// Every host hears of a death, and enters the same smaller fence. The first to complete counts.
void PmiJobHost::meet_living_hosts(std::uint64_t number, GroupFence& fence) {
    fence.members.remove(dead_);
    const RangeSet hosts = hosts_of(fence.members);
    if (std::exchange(fence.hosts, hosts) == hosts || !hosts.contains(core_.host_id())) return;
    core_.fence(fmt::format("{} on {}", fence.name, hosts.text()), hosts, fence.data,
                job_.while_alive([this, number](FenceData all_data) {
                    if (const auto open = group_fences_.extract(number))
                        open.mapped().done(join_pieces(std::move(all_data)));
                }));
}

RangeSet PmiJobHost::hosts_of(const RangeSet& ranks) const {
    if (ranks.size() == job_.plan.size()) return job_.plan.layout.hosts();
    RangeSet hosts;
    for (const RankId rank : ranks.members()) hosts.add(job_.plan.layout.host_of(rank));
    return hosts;
}

void PmiJobHost::spawn(RankId parent, SpawnRequest request, std::function<void(const SpawnResult&)> done) {
    request.parent = {job_.plan.id, parent};
    job_.spawn(request, std::move(done));
}

void PmiJobHost::publish(const std::string& name, const std::string& port, OnResult done) {
    names_.publish(name, port, /*read_once=*/false, job_.while_alive(std::move(done)));
}

void PmiJobHost::unpublish(const std::string& name, OnResult done) {
    names_.unpublish(name, job_.while_alive(std::move(done)));
}

void PmiJobHost::lookup(const std::string& name, Finding done) {
    names_.lookup(name, Duration::zero(), job_.while_alive(std::move(done)));
}

}  // namespace iolaus
