#include "tests/simulation/os/kernel.hpp"

#include <sys/wait.h>

#include <csignal>
#include <utility>

#include "base/error.hpp"

namespace iolaus::simulation {
namespace {

/// Linux allows no pid above 2^22, so none of ours can name a real process.
constexpr pid_t first_pid = 5'000'000;

Kernel* the_kernel = nullptr;

}  // namespace

std::string Node::name_of(std::uint32_t index) {
    return index == 0 ? "localhost" : fmt::format("sim{}", index);
}

void Node::block_thread() {
    blocked_threads.push_back(Thread::current());
    Thread::current()->wait();
}

void Node::wake_blocked_threads() {
    for (Thread* thread : std::exchange(blocked_threads, {})) thread->wake();
}

Kernel::Kernel(const Costs& its_costs, unsigned cores, bool one_machine)
    : costs(its_costs), cores_(cores), one_machine_(one_machine) {
    forbid_real_system_calls();
    the_kernel = this;
}

Kernel::~Kernel() {
    halt();
    the_kernel = nullptr;
}

void Kernel::halt() {
    for (Process& process : processes_) process.on_exit = nullptr;
    for (Process& process : processes_) process.exit_now(SIGKILL);
    // Dropping a connection that is still being made sets an event, so that is not done in place.
    const VirtualClock dropped = std::exchange(clock, {});
}

Duration Kernel::now() const {
    const Thread* thread = Thread::current();
    return clock.now() + (thread != nullptr ? thread->spent() : Duration());
}

Node& Kernel::node(std::uint32_t index) {
    const Charging nobody(nullptr);
    while (nodes_.size() <= index) {
        if (machines_.empty() || !one_machine_) machines_.emplace_back(cores_);
        nodes_.push_back({static_cast<std::uint32_t>(nodes_.size()), machines_.back()});
    }
    return nodes_[index];
}

Process& Kernel::create_process(Node& node, Process* parent) {
    const Charging nobody(nullptr);
    return processes_.emplace_back(node, first_pid + static_cast<pid_t>(processes_.size()), parent);
}

const Kernel::Program* Kernel::program_at(std::string_view path) const {
    const auto program = programs.find(path.substr(path.rfind('/') + 1));
    return program != programs.end() ? &program->second : nullptr;
}

void Kernel::exec(Process& process, const SpawnSpec& spec) const {
    const Charging nobody(nullptr);
    const Program* program = program_at(spec.program);
    if (program == nullptr) return process.exit(W_EXITCODE(exit_status::not_found, 0));
    process.name = spec.program.substr(spec.program.rfind('/') + 1);
    (*program)(process, spec);
}

Kernel& kernel() {
    return *the_kernel;
}

Process* current_process() {
    const Thread* thread = Thread::current();
    return thread != nullptr && thread->process().is_alive() ? &thread->process() : nullptr;
}

void spend(Duration cpu_time) {
    if (Thread* thread = Thread::current()) thread->spend(cpu_time);
}

}  // namespace iolaus::simulation
