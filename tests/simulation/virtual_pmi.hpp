// Stands in for proxy/pmi/, and for the ranks' PMI-1 clients. The sessions between the two are the product's.
#pragma once

#include "pmi/session.hpp"
#include "proxy/exit_reporter.hpp"
#include "proxy/fence_relay.hpp"
#include "tests/harness/idle_world_host.hpp"
#include "tests/simulation/scenario.hpp"

namespace iolaus::simulation {

class VirtualPmi final : private harness::IdleWorldHost {
public:
    struct Hooks {
        std::function<void(const std::string& name, std::string data, FenceRelay::Done done)> enter_fence;
        std::function<void(const std::vector<LocalRank*>& ranks)> left_barrier;
    };

    VirtualPmi(LocalJob& job, const Program& program, ExitReporter& reporter, Hooks hooks);

    // What a rank does. Each throws Error at a wrong reply.
    /// Initialises, puts its key if it has one, and enters the barrier. After that it gets another's key.
    void exchange(LocalRank& rank);
    void finalize(LocalRank& rank);
    void abort(LocalRank& rank, int code);
    void disconnect(const LocalRank& rank) { sessions_[rank.local_index].reset(); }

private:
    // WorldHost
    void initialised(RankId rank) override { reporter_.initialised(*job_.find(rank)); }
    void finalized(RankId rank) override { reporter_.finalized(*job_.find(rank)); }
    void aborted(RankId rank, int code, const std::string& /*stderr_tail*/) override {
        reporter_.aborted(*job_.find(rank), code);
    }
    void fence(const std::string& name, const RangeSet& members, std::string data,
               FenceRelay::Done done) override;

    void send(LocalRank& rank, std::string_view request);
    void ask(LocalRank& rank, std::string_view request, std::string_view expected = "rc=0");
    void get_key(LocalRank& rank);

    LocalJob& job_;
    const Program& program_;
    ExitReporter& reporter_;
    Hooks hooks_;
    pmi::PmiWorld world_;
    std::vector<std::unique_ptr<pmi::PmiSession>> sessions_;  ///< by local index
    std::string last_reply_;
    std::vector<LocalRank*> released_;
};

}  // namespace iolaus::simulation
