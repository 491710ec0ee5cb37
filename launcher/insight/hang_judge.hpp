// Decides from the hosts' reports whether the launch has hung; tree/hang_messages.hpp has the protocol.
//
// It judges all jobs together, since the ranks of one may wait for those of another that they spawned.
#pragma once

#include <map>

#include "tree/hang_messages.hpp"

namespace iolaus::insight {

class HangJudge {
public:
    /// Its hosts count as active until they say otherwise.
    void add_job(JobId job, const RangeSet& hosts);
    void remove_job(JobId job);
    void host_lost(HostId host);
    void progress_changed(JobId job, HostId host, HostProgress progress);

    /// If the reports so far suggest a hang, returns the request for every host of every job.
    std::optional<AskPositions> next_request();
    /// Returns where every rank is, if this is the last answer and the launch has hung.
    std::optional<std::vector<RankPosition>> answered(JobId job, HostId host, const HostPositions& answer);

private:
    struct JobHosts {
        RangeSet all;
        RangeSet active;
        RangeSet waiting;
        RangeSet unanswered;
    };

    bool looks_hung() const;

    std::map<JobId, JobHosts> jobs_;
    std::uint32_t request_ = 0;
    bool is_asking_ = false;  ///< cleared by any event that invalidates the answers to `request_`
    std::vector<RankPosition> positions_;
};

}  // namespace iolaus::insight
