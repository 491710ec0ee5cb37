// Writes relayed stdin to the ranks of one host, at the pace of the slowest.
#pragma once

#include <deque>
#include <list>
#include <string>

#include "base/fd.hpp"
#include "base/paced_watch.hpp"
#include "base/ranges.hpp"

namespace iolaus {

class InputFeed {
public:
    static constexpr std::uint64_t wants_no_more = UINT64_MAX;

    /// `on_taken` gets the number of bytes, in all, that every reader has been handed, or `wants_no_more`.
    InputFeed(EventLoop& loop, std::function<void(std::uint64_t total)> on_taken);

    /// `ours` must be non-blocking. `theirs` is a copy of the rank's end, from which we learn how much it left
    /// unread. While we hold that copy, a rank that closes its stdin stops the flow until it exits.
    void add_reader(RankId rank, Fd ours, Fd theirs);
    void remove_reader(RankId rank);
    bool has_readers() const { return !readers_.empty(); }
    /// The most that any removed reader read.
    std::uint64_t most_read() const { return most_read_; }

    /// Empty `bytes` mean end of file. A sample (see InputReader) counts as taken only once a rank has read it.
    void receive(std::string bytes, bool is_sample);

private:
    struct Reader {
        Reader(InputFeed& feed, RankId id, Fd our_end, Fd their_end);

        RankId rank;
        Fd ours;
        Fd theirs;
        std::uint64_t written = 0;
        bool holds_sample = false;
        PacedWatch writable;

        void close();
    };

    void feed(Reader& reader);
    void acknowledge();

    EventLoop& loop_;
    std::function<void(std::uint64_t)> on_taken_;
    Pace pace_{.longest_pause = std::chrono::milliseconds(1), .pipes_left_to_grow = 4};
    std::list<Reader> readers_;
    std::deque<std::string> pieces_;
    std::uint64_t taken_ = 0;  ///< the offset of the first piece
    std::uint64_t most_read_ = 0;
    bool ended_ = false;
    Wakeup acknowledgement_;
};

}  // namespace iolaus
