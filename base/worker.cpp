#include "base/worker.hpp"

#include <sys/eventfd.h>

#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <thread>

#include "base/fd.hpp"

namespace iolaus {
namespace {

/// All that the thread touches. It shares ownership, so it can be abandoned.
struct TaskQueue {
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<Callback> tasks;
    std::size_t finished = 0;
    bool closed = false;
    Fd bell{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};

    void serve() {
        std::unique_lock lock(mutex);
        while (true) {
            changed.wait(lock, [this] { return closed || !tasks.empty(); });
            if (closed) return;
            run_next(lock);
        }
    }

    void run_next(std::unique_lock<std::mutex>& lock) {
        Callback task = std::move(tasks.front());
        tasks.pop_front();
        lock.unlock();
        std::exchange(task, nullptr)();
        lock.lock();
        ++finished;
        eventfd_write(bell.get(), 1);  // it fails only when the counter is full, and so rings already
    }
};

/// The thread inherits a full mask, so every signal is left for the loop.
/// At the limit of processes, the result is no thread.
std::thread start_thread(const std::shared_ptr<TaskQueue>& queue) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    std::thread thread;
    try {
        thread = std::thread([queue] { queue->serve(); });
    } catch (const std::system_error&) {
        thread = {};
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return thread;
}

}  // namespace

struct Worker::Thread {
    std::shared_ptr<TaskQueue> queue = std::make_shared<TaskQueue>();
    std::deque<Callback> completions;
    Watch bell;
    Wakeup in_place_of_bell;  ///< where no descriptor was left for one
    std::thread thread;

    explicit Thread(EventLoop& loop)
        : bell(loop, queue->bell.get(), Until::readable, [this] { complete(); }),
          in_place_of_bell(loop, [this] { complete(); }) {
        if (queue->bell) bell.start();
    }

    /// One completion for each wake-up, since it may destroy the Worker.
    void complete() {
        {
            const std::lock_guard lock(queue->mutex);
            eventfd_t rings = 0;
            if (--queue->finished == 0) eventfd_read(queue->bell.get(), &rings);
            if (!queue->bell && queue->finished > 0) in_place_of_bell.start();
        }
        const Callback done = std::move(completions.front());
        completions.pop_front();
        if (done) done();
    }
};

Worker::Worker(EventLoop& loop) : loop_(loop) {}

Worker::~Worker() {
    if (!thread_ || !thread_->thread.joinable()) return;
    {
        const std::lock_guard lock(thread_->queue->mutex);
        thread_->queue->closed = true;
    }
    thread_->queue->changed.notify_one();
    if (thread_->completions.empty()) {
        thread_->thread.join();
    } else {
        thread_->thread.detach();
    }
}

void Worker::run(Callback task, Callback done) {
    if (!thread_) thread_ = std::make_unique<Thread>(loop_);
    thread_->completions.push_back(std::move(done));
    TaskQueue& queue = *thread_->queue;
    if (!queue.bell) {
        thread_->in_place_of_bell.start();
    } else if (!thread_->thread.joinable()) {
        thread_->thread = start_thread(thread_->queue);
    }
    std::unique_lock lock(queue.mutex);
    queue.tasks.push_back(std::move(task));
    // Without a thread, blocking the loop is better than losing the message that says why the job failed.
    if (!thread_->thread.joinable()) queue.run_next(lock);
    lock.unlock();
    queue.changed.notify_one();
}

}  // namespace iolaus
