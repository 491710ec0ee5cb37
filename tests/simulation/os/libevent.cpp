// The part of libevent that EventLoop uses. As in libevent, a turn of the loop calls back for descriptors
// first, then for timers, and then for the events that those callbacks made active.
#include <event2/event.h>

#include <optional>
#include <utility>

#include "tests/simulation/os/libc.hpp"

namespace sim = iolaus::simulation;

namespace {

/// An event is in at most one queue, and leaves it in constant time.
struct QueueEntry {
    QueueEntry() = default;
    QueueEntry(const QueueEntry&) = delete;
    QueueEntry& operator=(const QueueEntry&) = delete;

    bool is_alone() const { return next == this; }
    void leave() {
        previous->next = next;
        next->previous = previous;
        previous = next = this;
    }
    void append(QueueEntry& entry) {
        entry.leave();
        entry.previous = previous;
        entry.next = this;
        previous->next = &entry;
        previous = &entry;
    }

    QueueEntry* previous = this;
    QueueEntry* next = this;
};

}  // namespace

struct event_config {};

struct event_base {
    sim::Thread& thread = *sim::Thread::current();
    QueueEntry woken;  ///< their descriptors may be ready
    QueueEntry expired;
    QueueEntry active;
    bool is_broken = false;

    void enqueue(QueueEntry& queue, QueueEntry& entry) {
        queue.append(entry);
        if (sim::Thread::current() != &thread) thread.wake();
    }
};

struct event final : QueueEntry, sim::Waiter {
    event(event_base& its_base, int its_fd, short its_kind, event_callback_fn its_callback, void* its_argument)
        : base(its_base), fd(its_fd), kind(its_kind), callback(its_callback), argument(its_argument) {}

    bool is_ready() const {
        const auto open = file.lock();
        return open && ((kind & EV_READ) != 0 ? open->is_readable() : open->is_writable());
    }
    void wake() override {
        if (is_alone()) base.enqueue(base.woken, *this);
    }

    event_base& base;
    int fd;
    short kind;
    event_callback_fn callback;
    void* argument;
    std::weak_ptr<sim::File> file;  ///< while it is watched
    std::optional<sim::VirtualClock::Events::iterator> timeout;
};

namespace {

/// Returns whether any event was active.
bool take_turn(event_base& base) {
    while (!base.woken.is_alone()) {
        auto& watch = static_cast<event&>(*base.woken.next);
        watch.is_ready() ? base.active.append(watch) : watch.leave();
    }
    while (!base.expired.is_alone()) base.active.append(*base.expired.next);
    const bool has_work = !base.active.is_alone();
    while (!base.active.is_alone() && !base.is_broken) {
        auto& next = static_cast<event&>(*base.active.next);
        next.fd >= 0 && (next.kind & EV_ET) == 0 ? base.woken.append(next) : next.leave();
        next.callback(next.fd, next.kind, next.argument);
    }
    return has_work;
}

}  // namespace

event_config* event_config_new() {
    return new event_config;
}

void event_config_free(event_config* config) {
    delete config;
}

int event_config_set_flag(event_config* /*config*/, int /*flag*/) {
    return 0;
}

int event_config_require_features(event_config* /*config*/, int /*features*/) {
    return 0;
}

void event_set_log_callback(event_log_cb /*callback*/) {}

event_base* event_base_new_with_config(const event_config* /*config*/) {
    return new event_base;
}

void event_base_free(event_base* base) {
    delete base;
}

int event_base_loop(event_base* base, int /*flags*/) {
    constexpr int most_busy_turns = 1'000'000;
    base->is_broken = false;
    for (int busy_turns = 0; busy_turns < most_busy_turns;) {
        const bool had_work = take_turn(*base);
        if (base->is_broken) return 0;
        const auto is_ready = [&] {
            while (!base->woken.is_alone() && !static_cast<event&>(*base->woken.next).is_ready())
                base->woken.next->leave();
            return !base->woken.is_alone() || !base->expired.is_alone();
        };
        const bool has_more = had_work && is_ready();
        busy_turns = has_more ? busy_turns + 1 : 0;
        has_more ? base->thread.yield() : base->thread.wait();
    }
    sim::kernel().defects.emplace_back("an event loop spins");
    return sim::failure(ELOOP);
}

int event_base_loopbreak(event_base* base) {
    base->is_broken = true;
    return 0;
}

event* event_new(event_base* base, evutil_socket_t fd, short kind, event_callback_fn callback, void* argument) {
    return new event(*base, fd, kind, callback, argument);
}

void event_free(event* self) {
    event_del(self);
    delete self;
}

int event_add(event* self, const timeval* delay) {
    if (delay != nullptr) {
        event_del(self);
        const auto expire = [self] {
            self->timeout.reset();
            self->base.enqueue(self->base.expired, *self);
        };
        self->timeout = sim::kernel().after(
            std::chrono::seconds(delay->tv_sec) + std::chrono::microseconds(delay->tv_usec), expire);
    } else if (self->file.expired()) {
        const sim::Process& process = self->base.thread.process();
        if (process.file(self->fd) == nullptr) return process.is_alive() ? sim::failure(EBADF) : 0;
        self->file = process.files[self->fd];
        process.file(self->fd)->add_waiter(*self);
        self->wake();
    }
    return 0;
}

int event_del(event* self) {
    self->leave();
    if (const auto file = std::exchange(self->file, {}).lock()) file->remove_waiter(*self);
    if (self->timeout) sim::kernel().clock.cancel(*std::exchange(self->timeout, std::nullopt));
    return 0;
}

void event_active(event* self, int /*what*/, short /*calls*/) {
    if (self->is_alone()) self->base.enqueue(self->base.active, *self);
}

int event_pending(const event* self, short /*what*/, timeval* /*when*/) {
    return !self->file.expired() || self->timeout || !self->is_alone() ? 1 : 0;
}
