// mpiexec's part in --hang-timeout: it collects the hosts' reports, and ends a job that has hung.
#pragma once

#include "launcher/insight/hang_judge.hpp"
#include "launcher/insight/hang_text.hpp"
#include "launcher/service.hpp"

namespace iolaus::insight {

class HangMonitor {
public:
    /// Gathers the stacks of all ranks, and passes their text to its argument.
    using GatherStacks = std::function<void(const std::function<void(const std::string&)>&)>;

    HangMonitor(LauncherCore& core, std::string command, GatherStacks gather_stacks)
        : core_(core), command_(std::move(command)), gather_stacks_(std::move(gather_stacks)) {}

    void add_job(const Job& job);
    void job_ended(const Job& job);
    void host_lost(HostId host);
    void receive(const Job& job, const Envelope& envelope);

    /// Those of every hang so far.
    const std::vector<HangExplanation>& explanations() const { return explanations_; }

private:
    void ask_if_hang_suspected();
    void end_hung_job(const std::vector<HangExplanation>& hang, const std::string& stacks);

    LauncherCore& core_;
    std::string command_;
    GatherStacks gather_stacks_;
    HangJudge judge_;
    std::vector<HangExplanation> explanations_;
};

}  // namespace iolaus::insight
