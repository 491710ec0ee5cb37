// Where output goes, and how those who have some take turns.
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

/// A feeder writes one chunk if there is room, and otherwise waits in line. So an outlet holds
/// at most one chunk more than its room, and a feeder that waits reads nothing.
class Outlet {
public:
    virtual ~Outlet() = default;

    virtual bool has_room() const = 0;
    /// The bytes stay together. `file` is empty except for the outlet of named files.
    virtual void write(std::string_view file, std::string_view bytes) = 0;
    /// What has been written is awaited by a person: it should not wait for more.
    virtual void flush_soon() {}

    /// An empty pipe that leads into the outlet with no copying, if there is one just now.
    virtual const Pipe* splice_pipe() { return nullptr; }
    /// The bytes that were put into the passage come before the next write.
    virtual void commit_spliced(std::size_t /*bytes*/) {}

    /// Gives the feeder one turn, after those that wait already.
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
