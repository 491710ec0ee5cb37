// The simulated operating system of all hosts. The product reaches it through the C library's own function
// names, which libc_*.cpp define, and through libevent.cpp and base_*.cpp.
#pragma once

#include <set>

#include "base/spawn.hpp"
#include "tests/simulation/os/process.hpp"
#include "tree/envelope.hpp"

namespace iolaus::simulation {

struct ListeningSocket;

/// One host.
struct Node {
    const std::uint32_t index;
    Machine& machine;
    std::map<pid_t, Process*> processes;  ///< until they are reaped
    std::set<std::pair<pid_t, pid_t>> groups;  ///< each group with each of its members
    std::map<std::uint16_t, ListeningSocket*> listeners;
    std::size_t connections = 0;
    std::size_t most_connections = 0;
    std::size_t fence_bytes = 0;  ///< that have come down, of a fence that is not yet complete

    // What faults have done to it.
    bool is_down = false;
    bool is_cut_off = false;
    bool lacks_descriptors = false;
    bool lacks_processes = false;
    bool worker_hangs = false;  ///< as a check does on a file system that hangs
    bool exec_hangs = false;
    std::vector<Thread*> blocked_threads;  ///< by one of those two

    /// "localhost" for the first, and then "sim1", "sim2" and so on.
    static std::string name_of(std::uint32_t index);
    std::string name() const { return name_of(index); }
    /// Makes the current thread wait for wake_blocked_threads().
    void block_thread();
    void wake_blocked_threads();
};

/// At most one exists at a time. Making the first one cuts this process off from the real kernel, for good.
class Kernel {
public:
    /// What exec does with a new process.
    using Program = std::function<void(Process&, const SpawnSpec&)>;

    Kernel(const Costs& its_costs, unsigned cores, bool one_machine);
    Kernel(const Kernel&) = delete;
    Kernel& operator=(const Kernel&) = delete;
    ~Kernel();

    /// It includes the CPU time that the current thread has spent.
    Duration now() const;
    VirtualClock::Events::iterator after(Duration delay, Callback event) {
        return clock.at(now() + delay, std::move(event));
    }
    /// A node is made when it is first named.
    Node& node(std::uint32_t index);
    std::size_t node_count() const { return nodes_.size(); }
    Process& create_process(Node& node, Process* parent);
    std::deque<Process>& processes() { return processes_; }
    /// Returns null if there is no such program. The directory is ignored.
    const Program* program_at(std::string_view path) const;
    void exec(Process& process, const SpawnSpec& spec) const;
    /// Ends every process at once.
    void halt();

    const Costs costs;
    VirtualClock clock;
    const std::shared_ptr<File> null = std::make_shared<File>();
    std::map<std::string, Program, std::less<>> programs;
    std::map<std::string, std::string, std::less<>> text_files;  ///< by path, on every host
    std::size_t listen_backlog = 4096;  ///< net.core.somaxconn
    std::uint64_t random_state = 0;
    RangeSet sampled_hosts;  ///< If there are any, only they receive the data of fences.
    bool starts_pmix_servers = false;
    std::size_t largest_fence = 0;  ///< in bytes
    Duration cpu_time{};  ///< of all machines
    /// A process of ours has received this from a link.
    std::function<void(const Process&, const Envelope&)> on_envelope;
    std::vector<std::string> defects;  ///< what no fault excuses, such as a fence that lost data

private:
    unsigned cores_;
    bool one_machine_;
    std::deque<Machine> machines_;
    std::deque<Node> nodes_;
    std::deque<Process> processes_;
};

Kernel& kernel();
/// The process whose code is running. It is null for the simulation's own code and for a process that has
/// exited, whose system calls all fail.
Process* current_process();
/// Charges CPU time to the current thread, if there is one.
void spend(Duration cpu_time);

/// Makes the real kernel refuse this process all but memory and writing to stdout and stderr, with ENOSYS.
/// So a call that the simulation does not define cannot act on a real process, file or socket.
void forbid_real_system_calls();

}  // namespace iolaus::simulation
