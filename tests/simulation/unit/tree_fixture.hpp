// A JobManager on simulated hosts, with the test as the owner of the tree and of its jobs.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>

#include "launcher/hosts/planner.hpp"
#include "launcher/job_manager.hpp"
#include "tests/simulation/cluster.hpp"

namespace iolaus::simulation {

/// What the owner has been told about one job.
struct JobHistory {
    JobId id = 0;
    std::vector<std::string> events;  ///< "started", "failed", "reaped" and "ended"
    std::vector<Failure> failures;
    RankRecords* ranks = nullptr;

    bool has(const std::string& event) const { return std::count(events.begin(), events.end(), event) > 0; }
};

/// The hosts are sim1 to sim4. sim1 and sim3 are children of the root, and each is the parent of the next.
class Tree : public testing::Test, private TreeOwner, private JobOwner {
protected:
    Tree();
    ~Tree() override { kernel().halt(); }

    /// Each call runs `action` on mpiexec's loop.
    void in_mpiexec(const Callback& action);
    /// Submits a job of `ranks_per_host` ranks on each of `hosts`.
    JobHistory& submit(const RangeSet& hosts, const RankProgram& program, std::uint32_t ranks_per_host = 2);
    /// Call it inside in_mpiexec().
    Job& job(const JobHistory& history) { return *manager_->jobs().at(history.id); }
    [[nodiscard]] bool run_until(const JobHistory& history, const std::string& event);
    /// Returns whether every proxy then left.
    [[nodiscard]] bool shut_down(bool ends_leftovers);

    static std::size_t living(const std::vector<Process*>& processes);

    Cluster cluster_;
    JobManager* manager_ = nullptr;
    std::vector<std::string> tree_failures_;

private:
    int run_launcher();

    void tree_failed(const Error& error) override { tree_failures_.emplace_back(error.what()); }
    void output_lost(const Error& error) override { tree_failed(error); }
    void proxy_signalled(HostId /*host*/, int /*number*/) override {}
    void tree_gone() override { manager_->loop().stop(); }

    void job_started(Job& job) override { note(job, "started"); }
    void job_failed(Job& job, const Failure& failure) override {
        note(job, "failed").failures.push_back(failure);
    }
    void spawn_wanted(Job& /*job*/, HostId /*host*/, const report::SpawnWanted& /*wanted*/) override {}
    void job_reaped(Job& job) override { note(job, "reaped"); }
    void job_ended(Job& job) override { note(job, "ended"); }
    JobHistory& note(const Job& job, const std::string& event);

    Planner* planner_ = nullptr;
    JobPlan first_plan_;
    Wakeup* wakeup_ = nullptr;
    Callback action_;
    std::deque<JobHistory> histories_;
};

}  // namespace iolaus::simulation
