// It takes the place of base/worker.cpp, with a simulated thread.
#include <utility>

#include "base/worker.hpp"
#include "tests/simulation/os/kernel.hpp"

namespace iolaus {
namespace {

struct WorkQueue {
    std::deque<Callback> tasks;
    std::deque<Callback> completions;
    std::size_t finished = 0;
    Wakeup* on_finished = nullptr;  ///< null once the Worker has gone
};

/// The thread holds this. When the process exits, it drops the work while the objects that it needs still
/// exist.
struct WorkServer {
    std::shared_ptr<WorkQueue> queue;

    ~WorkServer() {
        queue->tasks.clear();
        queue->completions.clear();
    }

    void serve() const {
        while (queue->on_finished != nullptr) {
            if (queue->tasks.empty()) {
                simulation::Thread::current()->wait();
                continue;
            }
            // Calls such as stat are noexcept, so a thread could not be unwound from inside one.
            simulation::Node& node = simulation::Thread::current()->process().node;
            while (node.worker_hangs) node.block_thread();
            Callback task = std::move(queue->tasks.front());
            queue->tasks.pop_front();
            std::exchange(task, nullptr)();
            ++queue->finished;
            if (queue->on_finished != nullptr) queue->on_finished->start();
        }
    }
};

}  // namespace

std::thread start_thread(const Callback& /*run*/) {
    return {};
}

struct Worker::Thread {
    std::shared_ptr<WorkQueue> queue = std::make_shared<WorkQueue>();
    Wakeup on_finished;
    simulation::Thread* thread = nullptr;

    explicit Thread(EventLoop& loop) : on_finished(loop, [this] { complete(); }) {
        queue->on_finished = &on_finished;
        const auto server = std::make_shared<WorkServer>();
        server->queue = queue;
        simulation::Process& process = simulation::Thread::current()->process();
        thread = &process.image->threads.emplace_back(process, [server] { server->serve(); });
    }

    void complete() {
        if (--queue->finished > 0) on_finished.start();
        const Callback done = std::move(queue->completions.front());
        queue->completions.pop_front();
        if (done) done();
    }
};

Worker::Worker(EventLoop& loop) : loop_(loop) {}

Worker::~Worker() {
    if (!thread_) return;
    thread_->queue->on_finished = nullptr;
    thread_->queue->completions.clear();
}

void Worker::run(Callback task, Callback done) {
    if (!thread_) thread_ = std::make_unique<Thread>(loop_);
    thread_->queue->tasks.push_back(std::move(task));
    thread_->queue->completions.push_back(std::move(done));
    thread_->thread->wake();
}

}  // namespace iolaus
