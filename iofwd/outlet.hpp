// The interface of anything that accepts output, with a queue of the writers that wait for room.
#pragma once

#include <deque>
#include <string>
#include <string_view>

namespace iolaus {

/// A rank's stream, or the output of a subtree.
class Feeder {
public:
    virtual void take_turn() = 0;

protected:
    ~Feeder() = default;
};

struct Pipe;

/// A feeder writes one chunk if there is room, and otherwise joins the queue. So an outlet exceeds its limit by
/// at most one chunk, and a feeder reads nothing while it waits.
class Outlet {
public:
    virtual ~Outlet() = default;

    virtual bool has_room() const = 0;
    /// The bytes are written contiguously. `file` is empty except for the outlet of named files.
    virtual void write(std::string_view file, std::string_view bytes) = 0;
    /// The last write was a prompt, so it should not be held back to be gathered with later ones.
    virtual void flush_soon() {}

    /// An empty pipe whose contents the outlet can splice on without copying, or null if there is none now.
    virtual const Pipe* splice_pipe() { return nullptr; }
    /// Declares that this many bytes were put into splice_pipe(). They go out before the next write.
    virtual void commit_spliced(std::size_t /*bytes*/) {}

    /// Queues the feeder. Its take_turn() is called once, when there is room.
    void await_room(Feeder& feeder) { waiting_.push_back(&feeder); }
    void withdraw(Feeder& feeder) { std::erase(waiting_, &feeder); }

protected:
    void offer_room() {
        while (!waiting_.empty() && has_room()) {
            Feeder* const next = waiting_.front();
            waiting_.pop_front();
            next->take_turn();
        }
    }

private:
    std::deque<Feeder*> waiting_;
};

}  // namespace iolaus
