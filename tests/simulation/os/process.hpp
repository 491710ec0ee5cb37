// A simulated process: its descriptors, signals, parent and children, which behave as on Linux.
#pragma once

#include <list>

#include "base/environment.hpp"
#include "base/signals.hpp"
#include "tests/simulation/os/files.hpp"
#include "tests/simulation/os/memory.hpp"

namespace iolaus::simulation {

/// A program that is not ours, such as a rank or ssh. It is a state machine, since a million stacks would not
/// fit in memory.
class Model : public Waiter {
public:
    explicit Model(Process& process) : process_(process) {}
    Model(const Model&) = delete;
    Model& operator=(const Model&) = delete;
    virtual ~Model() = default;

    /// Has step() called, unless the process is stopped or has exited by then.
    void wake() override;
    /// It has got a signal that its process catches.
    virtual void handle(int /*signal*/) {}

protected:
    /// Does all that can be done without waiting.
    virtual void step() = 0;

    Process& process_;

private:
    bool is_scheduled_ = false;
};

/// What a process needs to run the product's own code.
struct Image {
    Account heap;
    std::vector<std::string> variable_texts;
    std::vector<char*> variables;  ///< `environ`
    std::list<Thread> threads;
    std::vector<std::weak_ptr<File>> signal_files;
};

class Process {
public:
    enum class State : std::uint8_t { running, stopped, exiting, zombie, reaped };

    /// Without a parent it is a child of init, which reaps it at once.
    Process(Node& its_node, pid_t its_pid, Process* its_parent);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;

    /// Runs `main` on a thread. The process exits with what it returns.
    void run(const Environment& environment, std::function<int()> main);
    template <typename Program, typename... Arguments>
    Program& become(Arguments&&... arguments) {
        auto program = std::make_unique<Program>(*this, std::forward<Arguments>(arguments)...);
        Program& started = *program;
        model = std::move(program);
        started.wake();
        return started;
    }

    void signal(int number);
    void set_blocked(SignalSet signals);
    void set_group(pid_t id);
    /// It becomes a zombie after `exit_cost`.
    void exit(int status);
    void exit_now(int status);
    void reap();

    bool is_alive() const { return state < State::exiting; }
    bool can_run() const { return state == State::running && !is_stuck; }
    /// Returns null if the descriptor is not open.
    File* file(int fd) const;
    /// Returns the lowest free descriptor from `lowest` on.
    int open(std::shared_ptr<File> file, int lowest = 0);
    void close(int fd);

    Node& node;
    const pid_t pid;
    Process* parent;
    pid_t group = 0;
    std::string name;
    State state = State::running;
    int wait_status = 0;
    int unreported_change = 0;  ///< CLD_STOPPED or CLD_CONTINUED
    Duration exit_cost{};
    Duration ended_at{};
    Callback on_exit;

    bool is_stuck = false;  ///< in a system call that only SIGKILL interrupts
    bool is_subreaper = false;
    bool is_helper = false;
    bool gets_sigterm_when_orphaned = false;
    std::uint32_t job_mark = 0;
    SignalSet blocked = 0;
    SignalSet ignored = 0;
    SignalSet caught = 0;
    SignalSet pending = 0;

    std::size_t children = 0;
    std::list<Process*> zombies;
    std::vector<std::shared_ptr<File>> files;
    std::unique_ptr<Model> model;
    std::unique_ptr<Image> image;

private:
    void stop_or_continue(State next);
    void give_up_children();

    std::size_t lowest_free_fd_ = 0;  ///< none below it is free
};

}  // namespace iolaus::simulation
