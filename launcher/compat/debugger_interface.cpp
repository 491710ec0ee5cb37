// Lists the ranks for parallel debuggers.
#include <set>

#include "launcher/compat/mpir.hpp"
#include "launcher/services.hpp"

namespace iolaus {
namespace {

constexpr int mpir_debug_spawned = 1;

/// Lists the job on the command line; the interface has no place for spawned ones.
class DebuggerInterface : public LauncherService {
public:
    explicit DebuggerInterface(LauncherCore& core) : core_(core) {}
    DebuggerInterface(const DebuggerInterface&) = delete;
    DebuggerInterface& operator=(const DebuggerInterface&) = delete;

    ~DebuggerInterface() override {
        MPIR_proctable_size = 0;
        MPIR_proctable = nullptr;
    }

    void started(const JobPlan& plan, HostId host, const std::vector<int>& pids) override {
        if (plan.id != 0) return;
        table_.resize(plan.size());
        const std::vector<RankId> ranks = plan.layout.ranks_on(host);
        const char* host_name = keep(core_.hosts()[host].name);
        for (std::size_t index = 0; index < std::min(ranks.size(), pids.size()); ++index) {
            const std::vector<std::string>& command = plan.apps[plan.app_of(ranks[index])].arguments;
            table_[ranks[index]] = {host_name, command.empty() ? "" : keep(command.front()), pids[index]};
        }
    }

    void all_started(const JobPlan& plan) override {
        if (plan.id != 0) return;
        MPIR_proctable = table_.data();
        MPIR_proctable_size = static_cast<int>(table_.size());
        MPIR_debug_state = mpir_debug_spawned;
        MPIR_Breakpoint();
    }

private:
    const char* keep(const std::string& name) { return names_.insert(name).first->c_str(); }

    LauncherCore& core_;
    std::vector<MPIR_PROCDESC> table_;
    std::set<std::string> names_;  // what the table points to
};

}  // namespace

std::unique_ptr<LauncherService> make_debugger_interface(LauncherCore& core) {
    return std::make_unique<DebuggerInterface>(core);
}

}  // namespace iolaus
