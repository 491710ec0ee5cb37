// Lists the ranks for parallel debuggers.
#include <set>

#include "launcher/compat/mpir.hpp"
#include "launcher/job.hpp"
#include "launcher/services.hpp"

namespace iolaus {
namespace {

constexpr int mpir_debug_spawned = 1;

class RankTable final : public JobPart {
public:
    RankTable(const LauncherCore& core, const JobPlan& plan) : core_(core), plan_(plan) {}
    RankTable(const RankTable&) = delete;
    RankTable& operator=(const RankTable&) = delete;

    ~RankTable() override {
        MPIR_proctable_size = 0;
        MPIR_proctable = nullptr;
    }

    void started(HostId host, const std::vector<int>& pids) override {
        table_.resize(plan_.size());
        const std::vector<RankId> ranks = plan_.layout.ranks_on(host);
        const char* host_name = keep(core_.hosts()[host].name);
        for (std::size_t index = 0; index < std::min(ranks.size(), pids.size()); ++index) {
            const std::vector<std::string>& command = plan_.apps[plan_.app_of(ranks[index])].arguments;
            table_[ranks[index]] = {host_name, command.empty() ? "" : keep(command.front()), pids[index]};
        }
    }

    void all_started() override {
        MPIR_proctable = table_.data();
        MPIR_proctable_size = static_cast<int>(table_.size());
        MPIR_debug_state = mpir_debug_spawned;
        MPIR_Breakpoint();
    }

private:
    const char* keep(const std::string& name) { return names_.insert(name).first->c_str(); }

    const LauncherCore& core_;
    const JobPlan& plan_;
    std::vector<MPIR_PROCDESC> table_;
    std::set<std::string> names_;  // what the table points to
};

class DebuggerInterface final : public LauncherService {
public:
    explicit DebuggerInterface(LauncherCore& core) : core_(core) {}

    /// The interface has no place for spawned jobs.
    std::unique_ptr<JobPart> attach(Job& job) override {
        return job.plan().parent ? nullptr : std::make_unique<RankTable>(core_, job.plan());
    }

private:
    LauncherCore& core_;
};

}  // namespace

std::unique_ptr<LauncherService> make_debugger_interface(LauncherCore& core) {
    return std::make_unique<DebuggerInterface>(core);
}

}  // namespace iolaus
