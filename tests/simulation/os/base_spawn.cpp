// It takes the place of base/spawn.cpp and base/child_start.cpp.
#include "base/error.hpp"
#include "base/spawn.hpp"
#include "tests/simulation/os/libc.hpp"

namespace iolaus {
namespace {

simulation::Process& clone_process(const SpawnSpec& spec, int channel_number) {
    using simulation::kernel;
    simulation::Process* parent = simulation::current_process();
    if (parent == nullptr || parent->node.lacks_processes)
        fail("cannot start a process: {}; see ulimit -u", error_text(EAGAIN));
    const simulation::Charging nobody(nullptr);
    simulation::Process& child = kernel().create_process(parent->node, parent);
    for (const int fd : spec.stdio) child.open(fd < 0 ? kernel().null : parent->files.at(fd));
    if (spec.channel >= 0) child.open(parent->files.at(spec.channel), channel_number);
    child.gets_sigterm_when_orphaned = spec.role == ChildRole::rank;
    return child;
}

void prepare_for_exec(simulation::Process& child, const SpawnSpec& spec) {
    if (!child.is_alive()) return;
    child.set_group(child.pid);
    child.is_helper = spec.role != ChildRole::rank;
    child.job_mark = spec.job_mark;
    child.ignored |= spec.ignored_signals;
}

}  // namespace

bool is_helper(pid_t pid) {
    const simulation::Process* process = simulation::process_at(pid);
    return process != nullptr && process->is_helper;
}

void set_helper_mark(pid_t pid, bool marked) {
    if (simulation::Process* process = simulation::process_at(pid)) process->is_helper = marked;
}

std::uint32_t job_mark_of(pid_t pid) {
    const simulation::Process* process = simulation::process_at(pid);
    return process != nullptr ? process->job_mark : 0;
}

Spawner::Spawner() = default;

std::size_t Spawner::raise_descriptor_limit() {
    return 1 << 19;
}

void Spawner::raise_child_descriptor_limit(rlim_t /*wanted*/) {}

pid_t Spawner::spawn(const SpawnSpec& spec) {
    simulation::Process& child = clone_process(spec, channel_number_);
    simulation::spend(simulation::kernel().costs.spawn);
    prepare_for_exec(child, spec);
    simulation::kernel().exec(child, spec);
    return child.pid;
}

/// The main thread can run after each step, as it can in the product.
void Spawner::spawn_from_worker(const SpawnSpec& spec, std::atomic<pid_t>& pid) {
    simulation::Thread& thread = *simulation::Thread::current();
    simulation::Process& child = clone_process(spec, channel_number_);
    pid = child.pid;
    thread.spend(simulation::kernel().costs.spawn / 2);
    thread.yield();
    prepare_for_exec(child, spec);
    while (child.node.exec_hangs && child.is_alive()) child.node.block_thread();
    if (child.is_alive()) simulation::kernel().exec(child, spec);
    thread.spend(simulation::kernel().costs.spawn / 2);
    thread.yield();
}

}  // namespace iolaus
