#include "tests/simulation/os/process.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "tests/simulation/os/kernel.hpp"

namespace iolaus::simulation {

void Model::wake() {
    if (std::exchange(is_scheduled_, true)) return;
    kernel().after({}, [this] {
        is_scheduled_ = false;
        if (process_.can_run()) step();
    });
}

Process::Process(Node& its_node, pid_t its_pid, Process* its_parent)
    : node(its_node), pid(its_pid), parent(its_parent) {
    node.processes.emplace(pid, this);
    set_group(parent != nullptr ? parent->group : pid);
    if (parent == nullptr) return;
    ++parent->children;
    name = parent->name;
    is_helper = parent->is_helper;
    job_mark = parent->job_mark;
    ignored = parent->ignored;
}

void Process::run(const Environment& environment, std::function<int()> main) {
    const Charging nobody(nullptr);
    image = std::make_unique<Image>();
    for (const auto& [variable, value] : environment)
        image->variable_texts.push_back(fmt::format("{}={}", variable, value));
    for (std::string& text : image->variable_texts) image->variables.push_back(text.data());
    image->variables.push_back(nullptr);
    image->threads.emplace_back(*this, [this, main = std::move(main)] { exit(W_EXITCODE(main(), 0)); });
}

void Process::signal(int number) {
    if (number == 0 || !is_alive()) return;
    const SignalSet bit = signal_set(number);
    if (number == SIGKILL) return exit(SIGKILL);
    if (number == SIGSTOP) return stop_or_continue(State::stopped);
    if (number == SIGCONT) stop_or_continue(State::running);
    if ((blocked & bit) != 0) {
        pending |= bit;
        for (const auto& watched : image->signal_files) {
            if (const auto signal_file = watched.lock()) signal_file->wake_waiters();
        }
    } else if ((caught & bit) != 0) {
        model->handle(number);
    } else if (((ignored | signal_set(SIGCHLD, SIGCONT, SIGWINCH)) & bit) == 0) {
        number == SIGTSTP ? stop_or_continue(State::stopped) : exit(number);
    }
}

void Process::set_blocked(SignalSet signals) {
    blocked = signals;
    const SignalSet due = pending & ~blocked;
    pending &= blocked;
    for (int number = 1; number < NSIG; ++number) {
        if ((due & signal_set(number)) != 0) signal(number);
    }
}

void Process::stop_or_continue(State next) {
    if (std::exchange(state, next) == next) return;
    unreported_change = next == State::stopped ? CLD_STOPPED : CLD_CONTINUED;
    if (parent != nullptr) parent->signal(SIGCHLD);
    if (model) model->wake();
    if (!image) return;
    for (Thread& thread : image->threads) thread.wake();
}

void Process::set_group(pid_t id) {
    const Charging nobody(nullptr);
    node.groups.erase({group, pid});
    group = id;
    node.groups.emplace(group, pid);
}

void Process::exit(int status) {
    if (!is_alive()) return;
    state = State::exiting;
    if (exit_cost == Duration::zero()) {
        kernel().after({}, [this, status] { exit_now(status); });
    } else {
        node.machine.run({[this] { return exit_cost; }, [this, status] { exit_now(status); }});
    }
}

void Process::exit_now(int status) {
    if (state >= State::zombie) return;
    const Charging nobody(nullptr);
    state = State::zombie;
    wait_status = status;
    ended_at = kernel().now();
    files = decltype(files)();
    give_up_children();
    node.wake_blocked_threads();
    if (on_exit) on_exit();
    if (image) {
        // Workers come first, since their tasks refer to what the main thread owns.
        for (auto thread = image->threads.rbegin(); thread != image->threads.rend(); ++thread) thread->unwind();
    }
    if (parent == nullptr) return reap();
    parent->zombies.push_back(this);
    parent->signal(SIGCHLD);
}

void Process::give_up_children() {
    if (children == 0) return;
    Process* heir = parent;
    while (heir != nullptr && !heir->is_subreaper) heir = heir->parent;
    for (const auto& [id, child] : node.processes) {
        if (child->parent != this) continue;
        child->parent = heir;
        if (heir != nullptr) ++heir->children;
        if (child->gets_sigterm_when_orphaned) child->signal(SIGTERM);
    }
    for (Process* zombie : std::exchange(zombies, {})) {
        if (heir == nullptr) {
            zombie->reap();
        } else {
            heir->zombies.push_back(zombie);
            heir->signal(SIGCHLD);
        }
    }
}

void Process::reap() {
    state = State::reaped;
    node.processes.erase(pid);
    node.groups.erase({group, pid});
    if (parent == nullptr) return;
    --parent->children;
    parent->zombies.erase(std::find(parent->zombies.begin(), parent->zombies.end(), this));
}

File* Process::file(int fd) const {
    return fd >= 0 && static_cast<std::size_t>(fd) < files.size() ? files[fd].get() : nullptr;
}

int Process::open(std::shared_ptr<File> file, int lowest) {
    const Charging nobody(nullptr);
    while (lowest_free_fd_ < files.size() && files[lowest_free_fd_]) ++lowest_free_fd_;
    std::size_t fd = std::max<std::size_t>(lowest_free_fd_, lowest);
    while (fd < files.size() && files[fd]) ++fd;
    if (fd >= files.size()) files.resize(fd + 1);
    files[fd] = std::move(file);
    return static_cast<int>(fd);
}

void Process::close(int fd) {
    files[fd].reset();
    lowest_free_fd_ = std::min<std::size_t>(lowest_free_fd_, fd);
}

}  // namespace iolaus::simulation
