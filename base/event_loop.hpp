// A process's libevent loop, with its descriptor watches and timers.
#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <vector>

struct event;
struct event_base;

namespace iolaus {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::microseconds;
using Callback = std::function<void()>;

class EventLoop {
public:
    EventLoop();
    ~EventLoop();
    EventLoop(const EventLoop&) = delete;
    EventLoop& operator=(const EventLoop&) = delete;

    /// Runs until stop(). An exception that leaves a callback ends the run and is thrown from here.
    void run();
    void stop();

    /// Calls back once the present callback has returned.
    void defer(Callback callback);

    /// Destroys an object once the present callback, which may be its own, has returned.
    template <typename T>
    void dispose(std::unique_ptr<T> object) {
        defer([kept = std::shared_ptr<T>(std::move(object))] {});
    }

private:
    friend class LoopEvent;
    void invoke(const Callback& callback) noexcept;

    event_base* base_;
    std::vector<Callback> deferred_;
    std::exception_ptr failure_;
    bool stopped_ = false;
};

/// An event that is registered with the loop for as long as the object exists. It may be destroyed inside its
/// own callback.
class LoopEvent {
public:
    LoopEvent(const LoopEvent&) = delete;
    LoopEvent& operator=(const LoopEvent&) = delete;

    void stop();
    bool active() const;

protected:
    LoopEvent(EventLoop& loop, int fd, short kind, Callback callback);
    ~LoopEvent();

    event* event_;

private:
    EventLoop& loop_;
    std::shared_ptr<Callback> callback_;
};

enum class Until {
    readable,
    writable,
    more_input,  ///< edge-triggered: fires once each time that input arrives
};

/// Calls back, between start() and stop(), whenever a descriptor is ready. Declare it after the Fd.
class Watch : public LoopEvent {
public:
    Watch(EventLoop& loop, int fd, Until condition, Callback callback);
    void start();
};

/// Calls back once for each start(). Starting a running timer moves its deadline.
class Timer : public LoopEvent {
public:
    Timer(EventLoop& loop, Callback callback);
    void start(Duration delay);
};

/// Calls back once in this turn of the loop, however often it is started, so that work is done in batches.
class Wakeup : public LoopEvent {
public:
    Wakeup(EventLoop& loop, Callback callback);
    void start();
};

}  // namespace iolaus
