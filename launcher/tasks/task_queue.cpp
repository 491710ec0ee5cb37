#include "launcher/tasks/task_queue.hpp"

namespace iolaus::tasks {

TaskQueue::TaskQueue(EventLoop& loop, TaskFile file, LineSet finished, Callback on_due)
    : file_(std::move(file)),
      finished_(std::move(finished)),
      on_due_(std::move(on_due)),
      next_due_(loop, [this] { take_due_tasks(); }) {}

const QueuedTask* TaskQueue::peek() {
    while (ready_.empty()) {
        std::optional<Task> task = file_.next();
        if (!task) return nullptr;
        if (!finished_.contains(task->line)) ready_.push_back({std::move(*task)});
    }
    return &ready_.front();
}

QueuedTask TaskQueue::pop() {
    QueuedTask task = std::move(ready_.front());
    ready_.pop_front();
    return task;
}

void TaskQueue::push_after(Duration delay, QueuedTask task) {
    if (delayed_.empty()) next_due_.start(delay);
    delayed_.emplace_back(Clock::now() + delay, std::move(task));
}

void TaskQueue::take_due_tasks() {
    const Clock::time_point now = Clock::now();
    for (; !delayed_.empty() && delayed_.front().first <= now; delayed_.pop_front())
        ready_.push_back(std::move(delayed_.front().second));
    if (!delayed_.empty()) next_due_.start(std::chrono::ceil<Duration>(delayed_.front().first - now));
    on_due_();
}

}  // namespace iolaus::tasks
