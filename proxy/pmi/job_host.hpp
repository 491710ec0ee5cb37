// The proxy, as the PMI world of one job sees it.
#pragma once

#include "pmi/world.hpp"
#include "proxy/host_job.hpp"
#include "proxy/pmi/job_mapping.hpp"
#include "proxy/pmi/name_client.hpp"

namespace iolaus {

class PmiJobHost final : public pmi::WorldHost {
public:
    PmiJobHost(ProxyCore& core, HostJob& job, NameClient& names) : core_(core), job_(job), names_(names) {}

    pmi::WorldFacts facts() const;
    /// No group barrier waits any longer for a host whose members have all died.
    void note_death(RankId rank);

    std::uint32_t app_of(RankId rank) override { return local(rank).app; }
    std::optional<std::string> provided_value(RankId asker, const std::string& key) override;

    void initialised(RankId rank) override;
    void finalized(RankId rank) override;
    void aborted(RankId rank, int code, const std::string& stderr_tail) override;
    void set_in_barrier(RankId rank, bool in_barrier) override { local(rank).in_fence = in_barrier; }

    void fence(const std::string& name, const RangeSet& members, std::string data,
               std::function<void(std::string_view)> done) override;
    void spawn(RankId parent, SpawnRequest request, std::function<void(const SpawnResult&)> done) override;
    void publish(const std::string& name, const std::string& port, OnResult done) override;
    void unpublish(const std::string& name, OnResult done) override;
    void lookup(const std::string& name, Finding done) override;

private:
    /// Kept under -disable-auto-cleanup, to be entered again if a host drops out.
    struct GroupFence {
        std::string name;
        RangeSet members;
        RangeSet hosts;
        std::string data;
        std::function<void(std::string_view)> done;
    };

    void meet_living_hosts(std::uint64_t number, GroupFence& fence);
    LocalRank& local(RankId rank) { return *job_.find(rank); }
    RangeSet hosts_of(const RangeSet& ranks) const;

    ProxyCore& core_;
    HostJob& job_;
    NameClient& names_;
    JobMapping mapping_;
    RangeSet dead_;
    std::uint64_t last_group_fence_ = 0;
    std::map<std::uint64_t, GroupFence> group_fences_;
};

}  // namespace iolaus
