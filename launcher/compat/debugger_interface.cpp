// The MPIR process acquisition interface, through which parallel debuggers find the ranks. A debugger
// stops in MPIR_Breakpoint(), or attaches later, and reads the table out of our memory.
#include <set>

#include "launcher/services.hpp"

// NOLINTBEGIN(readability-identifier-naming,cppcoreguidelines-avoid-non-const-global-variables)
#pragma GCC visibility push(default)
extern "C" {

struct MPIR_PROCDESC {
    const char* host_name;
    const char* executable_name;
    int pid;
};

[[gnu::used]] MPIR_PROCDESC* MPIR_proctable = nullptr;
[[gnu::used]] int MPIR_proctable_size = 0;
[[gnu::used]] volatile int MPIR_debug_state = 0;
[[gnu::used]] volatile int MPIR_being_debugged = 0;
[[gnu::used]] char* MPIR_debug_abort_string = nullptr;
// These two speak by being there.
[[gnu::used]] int MPIR_i_am_starter = 1;
[[gnu::used]] int MPIR_partial_attach_ok = 1;

[[gnu::used, gnu::noinline]] void MPIR_Breakpoint() {
    asm volatile("" ::: "memory");  // keeps the call, and the stores before it
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming,cppcoreguidelines-avoid-non-const-global-variables)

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
