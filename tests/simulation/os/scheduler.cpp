#include "tests/simulation/os/scheduler.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <utility>

#include "tests/simulation/os/kernel.hpp"

namespace iolaus::simulation {
namespace {

/// Stacks have no guard pages, because Linux allows a process only 65,530 mappings.
constexpr std::size_t stack_size = 256 << 10;

/// It unwinds a thread. The product catches only std::exception, so it lets this pass.
struct ProcessExited {};

Thread* running_thread = nullptr;
ucontext_t scheduler_context;
std::vector<void*> free_stacks;

void* take_stack() {
    if (free_stacks.empty()) {
        void* stack = mmap(nullptr, stack_size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
        if (stack == MAP_FAILED) throw std::bad_alloc();
        return stack;
    }
    void* stack = free_stacks.back();
    free_stacks.pop_back();
    return stack;
}

}  // namespace

VirtualClock::Events::iterator VirtualClock::at(Duration moment, Callback event) {
    const Charging nobody(nullptr);
    return events_.emplace(moment, std::move(event));
}

bool VirtualClock::step(Duration limit) {
    if (events_.empty() || events_.begin()->first > limit) return false;
    const auto next = events_.extract(events_.begin());
    now_ = next.key();
    next.mapped()();
    return true;
}

void Machine::run(Task task) {
    const Charging nobody(nullptr);
    kernel().after({}, [this, task = std::move(task)]() mutable {
        waiting_.push_back(std::move(task));
        dispatch();
    });
}

void Machine::dispatch() {
    while (idle_cores_ > 0 && !waiting_.empty()) {
        Task task = std::move(waiting_.front());
        waiting_.pop_front();
        --idle_cores_;
        const Duration cpu_time = task.work();
        kernel().cpu_time += cpu_time;
        kernel().after(cpu_time, [this, done = std::move(task.done)] {
            ++idle_cores_;
            done();
            dispatch();
        });
    }
}

Thread::Thread(Process& process, Callback body) : process_(process), body_(std::move(body)) {
    wake();
}

Thread* Thread::current() {
    return running_thread;
}

void Thread::wake() {
    is_woken_ = true;
    if (is_scheduled_ || has_ended_ || !process_.can_run()) return;
    is_scheduled_ = true;
    process_.node.machine.run({[this] { return run_slice(); },
                               [this] {
                                   is_scheduled_ = false;
                                   if (is_woken_) wake();
                               }});
}

Duration Thread::run_slice() {
    if (has_ended_ || !process_.can_run()) return {};
    is_woken_ = false;
    if (stack_ == nullptr) {
        getcontext(&context_);
        context_.uc_stack = {.ss_sp = stack_ = take_stack(), .ss_flags = 0, .ss_size = stack_size};
        context_.uc_link = &scheduler_context;
        makecontext(&context_, enter, 0);
    }
    resume();
    return std::exchange(spent_, {});
}

void Thread::enter() {
    Thread& self = *running_thread;
    try {
        self.body_();
    } catch (const ProcessExited&) {
        // The stack is empty again, which is all that was wanted.
    }
    self.has_ended_ = true;
}

void Thread::resume() {
    {
        const Charging charging(&process_.image->heap);
        char** const ours = std::exchange(environ, process_.image->variables.data());
        running_thread = this;
        swapcontext(&scheduler_context, &context_);
        running_thread = nullptr;
        environ = ours;
    }
    if (has_ended_) free_stacks.push_back(std::exchange(stack_, nullptr));
}

void Thread::suspend() noexcept {
    if (process_.state < Process::State::zombie) swapcontext(&context_, &scheduler_context);
}

void Thread::wait() {
    suspend();
    if (!process_.is_alive()) throw ProcessExited();
}

void Thread::yield() {
    wake();
    wait();
}

void Thread::unwind() {
    if (stack_ != nullptr) resume();
    has_ended_ = true;
    body_ = nullptr;
}

}  // namespace iolaus::simulation
