// Starting a process, at a cost that does not grow with our memory or our open descriptors.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <array>
#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "base/environment.hpp"
#include "base/ranges.hpp"
#include "base/signals.hpp"

namespace iolaus {

struct MemoryPolicy {
    int mode = 0;  ///< an MPOL_ constant
    RangeSet nodes;
};

enum class ChildRole {
    /// Part of the job. It gets SIGTERM when its parent dies, and the descriptors that the user passed in.
    rank,
    /// A proxy on this host. It gets a rank's descriptors, but is not killed with the job: it ends its ranks.
    proxy,
    /// ssh, srun and the like. Neither it nor its descendants are ended with the job's processes.
    helper,
};

/// Every child leads a process group of its own, a helper a session too, and starts with an empty signal mask.
struct SpawnSpec {
    ChildRole role = ChildRole::helper;
    std::string program;  ///< a path; see find_program()
    std::vector<std::string> arguments;  ///< from argv[0] on
    Environment environment;
    std::string directory;  ///< empty: ours
    std::array<int, 3> stdio = {-1, -1, -1};  ///< borrowed; -1 means /dev/null
    int channel = -1;  ///< one more descriptor, which the child finds at Children::channel_number()
    bool takes_terminal = false;  ///< leads a new session, controlled by the terminal on its stdin
    bool leads_session = false;  ///< as a helper always does
    SignalSet ignored_signals = 0;  ///< besides those that we ignore
    RangeSet cpus;  ///< empty: ours
    std::optional<MemoryPolicy> memory_policy;
    int nice = 0;
    std::uint32_t job_mark = 0;  ///< for a rank; see job_mark_of()
    /// Waiting for exec costs a scheduling delay on a busy host. If we do not wait, a child whose exec fails
    /// prints the reason on its stderr, and exits.
    bool waits_until_running = true;
    /// A child that we do not wait for executes only once we have closed this pipe.
    const Pipe* barrier = nullptr;
};

/// Looks `name` up as a shell in `directory` would, in the colon-separated `search_path`.
/// Throws Error with status 127 or 126.
std::string find_program(const std::string& name, std::string_view search_path,
                         const std::string& directory = "");

/// Whether the process was started as a helper or proxy, or descends from one other than through a rank.
bool is_helper(pid_t pid);
/// A `pid` of 0 is this process.
void set_helper_mark(pid_t pid, bool marked);
/// The `job_mark` of the rank that the process descends from, or 0. It tells which job an orphan belongs to.
std::uint32_t job_mark_of(pid_t pid);

/// Use it through Children, which also reaps.
class Spawner {
public:
    Spawner();

    /// For the main thread.
    pid_t spawn(const SpawnSpec& spec);
    /// For one other thread. The kernel sets `pid` before the child runs. The main thread reaps the child,
    /// even if this throws.
    void spawn_from_worker(const SpawnSpec& spec, std::atomic<pid_t>& pid);
    int channel_number() const { return channel_number_; }
    std::size_t raise_descriptor_limit();
    void raise_child_descriptor_limit(rlim_t wanted);

private:
    /// Low descriptors, through which a child gets its stdio and channel.
    using Slots = std::array<Fd, 4>;

    void start_child(const SpawnSpec& spec, const Slots& slots, std::atomic<pid_t>& pid);

    int channel_number_ = 3;
    int first_private_ = 3;  ///< above the slots and all that the user passed in
    Fd null_;
    Slots main_slots_;
    Slots worker_slots_;
    rlimit original_limit_{};
};

}  // namespace iolaus
