#include "base/worker.hpp"

#include <sys/eventfd.h>

#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>

#include "base/fd.hpp"

namespace iolaus {
namespace {

/// All the state that the thread uses. The thread shares its ownership, so a blocked thread can be left behind.
struct TaskQueue {
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<Callback> tasks;
    std::size_t finished = 0;
    bool closed = false;
    Fd event_fd{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};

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
        eventfd_write(event_fd.get(), 1);  // this fails only when the counter is full, and so readable
    }
};

}  // namespace

std::thread start_thread(const Callback& run) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    std::thread thread;
    try {
        thread = std::thread(run);
    } catch (const std::system_error&) {
        thread = {};
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return thread;
}

struct Worker::Thread {
    std::shared_ptr<TaskQueue> queue = std::make_shared<TaskQueue>();
    std::deque<Callback> completions;
    Watch event_fd;
    Wakeup without_event_fd;  ///< used if no descriptor was left for an eventfd
    std::thread thread;

    explicit Thread(EventLoop& loop)
        : event_fd(loop, queue->event_fd.get(), Until::readable, [this] { complete(); }),
          without_event_fd(loop, [this] { complete(); }) {
        if (queue->event_fd) event_fd.start();
    }

    /// One completion for each wake-up, since it may destroy the Worker.
    void complete() {
        {
            const std::lock_guard lock(queue->mutex);
            eventfd_t count = 0;
            if (--queue->finished == 0) eventfd_read(queue->event_fd.get(), &count);
            if (!queue->event_fd && queue->finished > 0) without_event_fd.start();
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
    if (!queue.event_fd) {
        thread_->without_event_fd.start();
    } else if (!thread_->thread.joinable()) {
        thread_->thread = start_thread([shared = thread_->queue] { shared->serve(); });
    }
    std::unique_lock lock(queue.mutex);
    queue.tasks.push_back(std::move(task));
    // Without a thread, blocking the loop is better than losing the message that says why the job failed.
    if (!thread_->thread.joinable()) queue.run_next(lock);
    lock.unlock();
    queue.changed.notify_one();
}

}  // namespace iolaus
