#include "base/event_loop.hpp"

#include <event2/event.h>
#include <unistd.h>

#include <utility>

#include "base/error.hpp"
#include "base/fd.hpp"

namespace iolaus {
namespace {

/// libevent returns most failures to us. For the rest, such as having no descriptors for its own pipe, it
/// would exit with status 1, which users would take for a rank's status.
void exit_if_fatal(int severity, const char* text) {
    if (severity != EVENT_LOG_ERR) return;
    write_all(STDERR_FILENO,
              fmt::format("{}: the event loop failed: {}\n", program_invocation_short_name, text));
    _exit(exit_status::refused);
}

event_base* make_event_base() {
    const std::unique_ptr<event_config, void (*)(event_config*)> config(event_config_new(), event_config_free);
    if (!config) fail("cannot make an event loop");
    // PacedWatch pauses for fractions of a millisecond, which the coarse clock cannot time.
    event_config_set_flag(config.get(), EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_IGNORE_ENV |
                                            EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_NO_CACHE_TIME);
    event_config_require_features(config.get(), EV_FEATURE_ET);
    event_set_log_callback(exit_if_fatal);
    event_base* base = event_base_new_with_config(config.get());
    if (base == nullptr) fail_errno("cannot make an event loop");
    return base;
}

short events_for(Until condition) {
    switch (condition) {
    case Until::readable: return EV_PERSIST | EV_READ;
    case Until::writable: return EV_PERSIST | EV_WRITE;
    case Until::more_input: return EV_PERSIST | EV_READ | EV_ET;
    }
    return 0;
}

}  // namespace

EventLoop::EventLoop() : base_(make_event_base()) {}

EventLoop::~EventLoop() {
    deferred_.clear();
    event_base_free(base_);
}

void EventLoop::run() {
    invoke([] {});
    if (!stopped_ && event_base_loop(base_, EVLOOP_NO_EXIT_ON_EMPTY) < 0) fail_errno("the event loop failed");
    stopped_ = false;
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void EventLoop::stop() {
    stopped_ = true;
    event_base_loopbreak(base_);
}

void EventLoop::defer(Callback callback) {
    deferred_.push_back(std::move(callback));
}

void EventLoop::invoke(const Callback& callback) noexcept {
    try {
        callback();
        while (!deferred_.empty()) {
            for (const Callback& deferred : std::exchange(deferred_, {})) deferred();
        }
    } catch (...) {
        // An exception must not unwind through libevent's frames.
        failure_ = std::current_exception();
        stop();
    }
}

LoopEvent::LoopEvent(EventLoop& loop, int fd, short kind, Callback callback)
    : loop_(loop), callback_(std::make_shared<Callback>(std::move(callback))) {
    const auto fire = [](evutil_socket_t /*fd*/, short /*what*/, void* argument) {
        const auto& self = *static_cast<LoopEvent*>(argument);
        const auto kept = self.callback_;  // it may destroy `self`
        self.loop_.invoke(*kept);
    };
    event_ = event_new(loop.base_, fd, kind, fire, this);
    if (event_ == nullptr) throw std::bad_alloc();
}

LoopEvent::~LoopEvent() {
    event_free(event_);
}

void LoopEvent::stop() {
    event_del(event_);
}

bool LoopEvent::active() const {
    return event_pending(event_, EV_READ | EV_WRITE | EV_TIMEOUT, nullptr) != 0;
}

Watch::Watch(EventLoop& loop, int fd, Until condition, Callback callback)
    : LoopEvent(loop, fd, events_for(condition), std::move(callback)) {}

void Watch::start() {
    if (event_add(event_, nullptr) != 0) fail_errno("cannot watch a descriptor");
}

Timer::Timer(EventLoop& loop, Callback callback) : LoopEvent(loop, -1, 0, std::move(callback)) {}

void Timer::start(Duration delay) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(delay);
    const timeval value{.tv_sec = seconds.count(), .tv_usec = (delay - seconds).count()};
    if (event_add(event_, &value) != 0) fail("cannot start a timer");
}

Wakeup::Wakeup(EventLoop& loop, Callback callback) : LoopEvent(loop, -1, 0, std::move(callback)) {}

void Wakeup::start() {
    event_active(event_, EV_TIMEOUT, 0);
}

}  // namespace iolaus
