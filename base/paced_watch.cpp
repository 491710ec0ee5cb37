#include "base/paced_watch.hpp"

#include <utility>

#include "base/pipe_size.hpp"

namespace iolaus {

PacedWatch::PacedWatch(EventLoop& loop, int fd, Until condition, Pace& pace, const Callback& callback)
    : fd_(fd), pace_(pace), ready_(loop, fd, condition, callback), pause_timer_(loop, callback) {}

void PacedWatch::start() {
    pause_timer_.stop();
    ready_.start();
}

void PacedWatch::start_after_moving(std::size_t bytes, bool more_waits) {
    if (bytes == 0) return start();
    grow_if_busy(bytes);
    const Clock::time_point now = Clock::now();
    const auto elapsed = std::chrono::duration_cast<Duration>(now - std::exchange(moved_at_, now));
    const Duration time = more_waits ? Duration::zero() : pace_.pause_after(bytes, elapsed, capacity_);
    time > Duration::zero() ? pause(time) : start();
}

void PacedWatch::stop() {
    ready_.stop();
    pause_timer_.stop();
}

void PacedWatch::close() {
    stop();
    if (std::exchange(grown_, false)) ++pace_.pipes_left_to_grow;
}

void PacedWatch::pause(Duration time) {
    ready_.stop();
    pause_timer_.start(time);
}

void PacedWatch::grow_if_busy(std::size_t bytes) {
    if (capacity_ == 0) capacity_ = pipe_capacity(fd_);
    if (grown_ || pace_.pipes_left_to_grow == 0 || bytes < capacity_ / 2) return;
    grown_ = true;
    --pace_.pipes_left_to_grow;
    capacity_ = grow_pipe(fd_);
}

}  // namespace iolaus
