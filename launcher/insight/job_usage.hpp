// The figures of a whole launch, put together from those of its hosts.
#pragma once

#include "launcher/insight/hang_text.hpp"
#include "tree/insight_messages.hpp"
#include "tree/plan.hpp"

namespace iolaus::insight {

/// The remedies that findings must not advise, since the job has them already.
struct OptionsInUse {
    bool sleeps = false;
    bool binds_automatically = false;
    bool has_output_directory = false;
    IOLAUS_FIELDS(sleeps, binds_automatically, has_output_directory)
};

struct JobUsage {
    int pid = 0;  ///< of mpiexec; it is the job's name
    std::string command;
    double wall = 0;
    OwnUsage launcher;
    std::vector<std::string> host_names;  ///< by HostId
    std::map<HostId, HostUsage> hosts;  ///< those that answered, without their ranks' figures
    std::vector<RankUsage> ranks;  ///< every one, by job and rank
    OptionsInUse options;
    std::vector<HangExplanation> hangs;  ///< empty unless the job has hung

    /// Takes the hosts' answers about the ranks of `plans`. Those of a host that gave none get unknown figures.
    void gather(const std::vector<const JobPlan*>& plans, std::map<HostId, HostUsage> answers);
    const std::string& host_of(const RankUsage& rank) const { return host_names.at(rank.host); }
    /// "node[1-4]".
    std::string name_hosts(const RangeSet& ids) const;
    /// "4 ranks on 2 hosts".
    std::string describe_size() const;

    IOLAUS_FIELDS(pid, command, wall, launcher, host_names, hosts, ranks, options, hangs)
};

/// "3"; or "1.3" for rank 3 of the first spawned job.
std::string rank_label(const RankUsage& rank);
/// "ranks 0-2"; or "ranks 0-2 of spawned job 1".
std::string name_job_ranks(JobId job, const RangeSet& ranks);
std::string_view state_name(RankState state);
/// As a shell would show it.
int shell_status(int wait_status);

}  // namespace iolaus::insight
