// Finding and ending a job's processes. A subreaper inherits every orphan below it, so the job is
// over exactly when no child of its is left.
#pragma once

#include <set>

#include "base/event_loop.hpp"
#include "base/process_table.hpp"

namespace iolaus {

constexpr Duration default_kill_after = std::chrono::seconds(3);

/// As kill(), but a stopped process is continued, so that it can act on the signal.
void signal_and_continue(pid_t target, int number);
void become_subreaper();

/// All the descendants of this process, but for helpers and proxies.
class JobProcesses {
public:
    using Filter = std::function<bool(const Process&)>;

    /// With `belongs`, only the children that it accepts count, with their descendants.
    /// The caller must be a subreaper.
    explicit JobProcesses(EventLoop& loop, Filter belongs = {});

    /// They are the caller's, as the tee of `mpiexec ... > >(tee log)` is.
    void spare_present_children();
    std::vector<Process> list() const;
    /// Those whose exits we will be told of.
    std::vector<Process> children() const;

    /// Sends SIGTERM now and SIGKILL after `grace`; a second call can only hasten that.
    /// `groups` are process groups of the job, which a single signal reaches with no race against fork.
    void end(Duration grace, const std::set<pid_t>& groups = {});
    /// The same for processes that have had their SIGTERM.
    void kill_after(Duration grace, const std::set<pid_t>& groups);
    /// Call it after children are reaped. Once it is true, end() has done all that can be done.
    bool all_gone();
    /// A process group is no longer known to be the job's.
    void forget_group(pid_t group) { groups_.erase(group); }

    /// SIGKILL has long been sent, and these still live: they sleep in the kernel, or are another user's.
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
