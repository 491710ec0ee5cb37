// Moves ranks' output from their pipes to outlets, in whole lines. The streams are served round-robin.
#pragma once

#include <deque>

#include "base/paced_watch.hpp"
#include "iofwd/lines.hpp"
#include "iofwd/outlet.hpp"
#include "iofwd/pattern.hpp"
#include "iofwd/source.hpp"

namespace iolaus {

struct OutputRoute {
    struct Target {
        Outlet* outlet = nullptr;
        std::string file;  ///< a pattern
        bool is_group = false;  ///< `file` names a group of a GroupedOutput, which ends with the stream.
    };
    std::vector<Target> targets;
    std::string label;  ///< a pattern
    PatternValues values;
    bool keeps_last_bytes = false;
    bool is_interactive = false;  ///< it echoes keys, so an unfinished line is never held back

    /// Sends finished text to every target.
    void deliver(std::string_view bytes) const;
};

class Forwarder;

/// One of a rank's streams. It never polls: it waits for the pipe, for a short timer after a read, or for
/// room in an outlet, or it is closed.
class RankStream final : private Feeder {
public:
    RankStream(Forwarder& forwarder, Fd fd, StreamSource::Kind kind, OutputRoute route);
    RankStream(const RankStream&) = delete;
    RankStream& operator=(const RankStream&) = delete;
    ~RankStream();

    /// Reads the output that is in the pipe now, without waiting for the loop, if the outlet has room.
    void read_now();
    /// The job's processes have exited. The stream closes once it is empty, even if others hold it open.
    void close_when_empty();

    const StreamSource& source() const { return source_; }
    std::uint64_t bytes() const { return bytes_; }
    /// The last bytes of the stream, if its route asks to keep them.
    const std::string& last_bytes() const { return last_bytes_; }
    /// How long its output has waited for room.
    Duration paused() const;

private:
    friend class Forwarder;

    void take_turn() override;
    bool await_room();
    Chunk forward_chunk();
    const Pipe* open_splice_pipe(std::size_t waiting);
    void emit(std::string_view bytes, bool hold_tail);
    void keep_last_bytes(const Chunk& chunk);
    void release_tail();
    void watch_tail(const Chunk& chunk);
    void close();

    Forwarder& forwarder_;
    StreamSource source_;
    OutputRoute route_;
    LineAssembler lines_;
    Outlet* awaited_ = nullptr;
    bool closing_ = false;
    bool prompt_is_due_ = false;
    bool tail_is_ambiguous_ = false;  ///< the unfinished line may be either a prompt or half a line
    std::uint64_t bytes_ = 0;
    std::string last_bytes_;
    Duration paused_{};
    Clock::time_point paused_at_;
    PacedWatch readable_;
    Timer prompt_;
};

/// What the forwarders of one process share.
struct ForwarderPool {
    ReadBuffer buffer;
    Pace pace{.longest_pause = std::chrono::milliseconds(4), .pipes_left_to_grow = 16};
    std::string scratch;
    std::size_t held_bytes = 0;  ///< of all unfinished lines
    std::vector<Forwarder*> members;
};

/// The streams of one job.
class Forwarder {
public:
    Forwarder(EventLoop& loop, ForwarderPool& pool);
    Forwarder(const Forwarder&) = delete;
    Forwarder& operator=(const Forwarder&) = delete;
    ~Forwarder();

    /// The descriptor must be non-blocking. The stream lives as long as the forwarder.
    RankStream& add(Fd fd, StreamSource::Kind kind, OutputRoute route);
    /// Where there is only one rank, no line can be mixed with another's, and none is held back.
    void keep_lines_whole(bool keep) { keeps_lines_whole_ = keep; }
    std::deque<RankStream>& streams() { return streams_; }
    const std::deque<RankStream>& streams() const { return streams_; }
    bool all_closed() const { return open_streams_ == 0; }

    Callback on_all_closed;

private:
    friend class RankStream;

    void tail_changed(RankStream& stream, std::size_t before);

    EventLoop& loop_;
    ForwarderPool& pool_;
    bool keeps_lines_whole_ = true;
    std::size_t open_streams_ = 0;
    std::deque<RankStream> streams_;
};

}  // namespace iolaus
