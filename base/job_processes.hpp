// Finds and ends a job's processes. A subreaper inherits every orphan below it, so all of the job's processes
// are gone exactly when the subreaper has no children left.
#pragma once

#include <set>

#include "base/event_loop.hpp"
#include "base/process_table.hpp"

namespace iolaus {

constexpr Duration default_kill_after = std::chrono::seconds(3);

/// As kill(), but a stopped process is continued, so that it can act on the signal.
void signal_and_continue(pid_t target, int number);
void become_subreaper();

/// All the descendants of this process, except helpers and proxies.
class JobProcesses {
public:
    using Filter = std::function<bool(const Process&)>;

    /// With `belongs`, only the children that it accepts count, with their descendants.
    /// The caller must be a subreaper.
    explicit JobProcesses(EventLoop& loop, Filter belongs = {});

    /// Leaves our present children out of the job, such as the tee of `mpiexec ... > >(tee log)`.
    void spare_present_children();
    std::vector<Process> list() const;
    /// The job's processes that are our direct children.
    std::vector<Process> children() const;

    /// Sends SIGTERM now and SIGKILL after `grace`. A second call can only shorten that time. `groups` are
    /// process groups of the job. Signalling a group cannot miss a child that is being forked.
    void end(Duration grace, const std::set<pid_t>& groups = {});
    /// As end(), for processes that have already been sent SIGTERM.
    void kill_after(Duration grace, const std::set<pid_t>& groups);
    /// Call it after reaping children. True once every process has exited, or has outlasted SIGKILL.
    bool all_gone();
    /// Stops signalling this process group, whose id may be reused.
    void forget_group(pid_t group) { groups_.erase(group); }

    /// Called for processes that outlast SIGKILL: they are in uninterruptible sleep, or are another user's.
    std::function<void(const std::vector<Process>&)> on_unkillable;

private:
    enum class Stage { running, terminated, killed, given_up };

    bool is_spared(const Process& process) const;
    void signal_strays(int number, const std::set<pid_t>& reached);
    void signal_groups(int number);
    void escalate();

    Filter belongs_;
    std::set<pid_t> spared_;
    std::set<pid_t> groups_;
    std::set<pid_t> terminated_groups_;
    Stage stage_ = Stage::running;
    Timer stray_search_;
    Timer escalation_;
};

}  // namespace iolaus
