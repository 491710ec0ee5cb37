// Which task runs next: a retry, a task whose host was lost, or the file's next line.
#pragma once

#include "base/event_loop.hpp"
#include "launcher/tasks/log_history.hpp"

namespace iolaus::tasks {

struct QueuedTask {
    Task task;
    std::uint32_t attempt = 0;
    std::uint32_t lost_hosts = 0;  ///< how often a host has failed under it
};

class TaskQueue {
public:
    /// The `finished` lines are skipped. `on_due` is called when a delayed task has joined the queue.
    TaskQueue(EventLoop& loop, TaskFile file, LineSet finished, Callback on_due);

    /// Null if no task can run now.
    const QueuedTask* peek();
    /// Removes the task that peek() has shown.
    QueuedTask pop();
    void push_front(QueuedTask task) { ready_.push_front(std::move(task)); }
    /// The delay must be the same in every call.
    void push_after(Duration delay, QueuedTask task);
    bool is_exhausted() { return peek() == nullptr && delayed_.empty(); }

private:
    void take_due_tasks();

    TaskFile file_;
    LineSet finished_;
    Callback on_due_;
    std::deque<QueuedTask> ready_;
    std::deque<std::pair<Clock::time_point, QueuedTask>> delayed_;
    Timer next_due_;
};

}  // namespace iolaus::tasks
