// From options, host lists and the allocation to plans.
#pragma once

#include "launcher/hosts/available_slots.hpp"
#include "launcher/hosts/rank_order.hpp"
#include "launcher/options/options.hpp"

namespace iolaus {
namespace planning {

/// Its constructor, and the functions that plan, throw Error.
class Planner {
public:
    Planner(Options options, Environment environment);

    /// The options' settings, with the starter chosen and the output directory made absolute.
    const LaunchSettings& settings() const { return options_.settings; }
    /// By HostId: the launch host, then each host that a plan has used, in order of first use.
    const std::vector<Host>& hosts() const { return directory_.used_hosts(); }

    JobPlan plan_first_job();
    JobPlan plan_spawned_job(const SpawnRequest& request);
    /// The job of the command line again, with the ranks of `left_out` hosts on spare slots, if there are
    /// enough.
    std::optional<JobPlan> plan_restart(const JobPlan& previous, std::uint32_t attempt,
                                        const RangeSet& left_out);
    /// The job is over, or never started: its slots are free again.
    void release(const JobPlan& plan);
    /// Later spawns use these hosts only if they name them, or if there is no other.
    void avoid(const RangeSet& hosts);

    /// Returns the warnings that planning has produced since the last call.
    std::vector<std::string> take_warnings();

private:
    std::string absolute(const std::string& path) const;
    RankLayout lay_out_first_job(JobPlan& plan);
    RankLayout follow_rank_map(JobPlan& plan);
    RankLayout follow_rank_file(JobPlan& plan);
    std::uint32_t count_ranks(std::uint32_t asked, const std::string& soft, const Slots& slots,
                              RankOrder& order) const;
    std::uint32_t count_all_ranks(JobPlan& plan, const Slots& slots) const;
    std::uint64_t idle_cpus(const RankOrder& order) const;
    AppPlan app_of(ParentRank parent) const;
    Slots enter_spawn_hosts(const HostList& list);
    void identify(JobPlan& plan);
    void complete(JobPlan& plan);
    bool warn_about_capital_n();
    void warn_about_dialect(const JobPlan& plan);
    void warn_about_local_user();

    Options options_;
    Environment environment_;
    const Scheduler* scheduler_;
    StarterKind starter_;
    HostDirectory directory_;
    AvailableSlots available_;
    std::string token_;  ///< makes the jobs' names unique
    std::string
        fabric_key_;  ///< apart from the token, which is secret, because drivers show the key in file names
    JobId next_job_ = 0;
    std::map<JobId, std::vector<AppPlan>> apps_of_jobs_;  ///< of the jobs that hold slots
};

}  // namespace planning

using planning::Planner;

}  // namespace iolaus
