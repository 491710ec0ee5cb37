// Stands in for proxy/rank_supervisor.hpp, and for the ranks themselves.
#pragma once

#include "tests/simulation/cluster.hpp"
#include "tests/simulation/virtual_pmi.hpp"

namespace iolaus::simulation {

/// What the ranks need of their proxy.
class RankHost : public MessageSender {
public:
    virtual void fence(const std::string& name, const RangeSet& hosts, std::string data,
                       FenceRelay::Done done) = 0;
    virtual Outlet& standard_output() = 0;
    virtual void ranks_ended() = 0;

protected:
    ~RankHost() = default;
};

class VirtualRanks final : private Feeder {
public:
    VirtualRanks(Cluster& cluster, Process& proxy, RankHost& host);

    void prepare(JobPlan plan, HostId host);
    void start_batch();
    void stop();
    void suffer(const Fault& fault);
    bool all_ended() const { return reporter_.ranks_ended() == job_.ranks.size(); }

private:
    using Step = void (VirtualRanks::*)(LocalRank&);
    struct Writer {
        LocalRank* rank;
        std::uint32_t lines_written;
    };

    /// The step follows half of the rank's CPU time, unless the rank has ended by then.
    template <Step step>
    void work_towards(LocalRank& rank);
    void initialise(LocalRank& rank);
    void start_writing(const std::vector<LocalRank*>& ranks);
    void take_turn() override;
    void finalize(LocalRank& rank);
    void die_of_sigterm(LocalRank& rank);
    void exited(LocalRank& rank, int wait_status);

    Result& result_;
    const Program& program_;
    const Costs& costs_;
    Process& proxy_;
    RankHost& host_;
    HostId host_id_ = 0;
    LocalJob job_;
    ExitReporter reporter_;
    std::optional<VirtualPmi> pmi_;
    std::size_t started_ = 0;
    std::deque<Writer> writers_;
    bool stopping_ = false;
};

}  // namespace iolaus::simulation
