#include "iofwd/forwarder.hpp"

#include <unistd.h>

#include <algorithm>

namespace iolaus {
namespace {

/// An unfinished line that was flushed on purpose, such as a prompt, is held for this long.
constexpr Duration prompt_delay = std::chrono::milliseconds(60);
constexpr Duration ambiguous_tail_delay = std::chrono::seconds(2);
/// The limit on the unfinished lines of all streams together.
constexpr std::size_t most_held = 16 * longest_line;
/// Enough for the end of a Python traceback.
constexpr std::size_t most_last_bytes = 1500;
/// Small enough to stay in the cache between reading and writing.
constexpr std::size_t copied_chunk = 256 << 10;
/// Below this, copying is cheaper than the system calls that avoid it.
constexpr std::size_t least_spliced = 32 << 10;

Duration elapsed_since(Clock::time_point then) {
    return std::chrono::duration_cast<Duration>(Clock::now() - then);
}

}  // namespace

void OutputRoute::deliver(std::string_view bytes) const {
    for (const Target& target : targets) target.outlet->write(expand_pattern(target.file, values), bytes);
}

RankStream::RankStream(Forwarder& forwarder, Fd fd, StreamSource::Kind kind, OutputRoute route)
    : forwarder_(forwarder),
      source_(forwarder.pool_.buffer, std::move(fd), kind),
      route_(std::move(route)),
      readable_(forwarder.loop_, source_.fd(), Until::readable, forwarder.pool_.pace, [this] { read_now(); }),
      prompt_(forwarder.loop_, [this] {
          prompt_is_due_ = true;
          read_now();
      }) {
    readable_.start();
}

RankStream::~RankStream() {
    if (awaited_ != nullptr) awaited_->withdraw(*this);
}

Duration RankStream::paused() const {
    return paused_ + (awaited_ != nullptr ? elapsed_since(paused_at_) : Duration::zero());
}

void RankStream::close_when_empty() {
    closing_ = true;
    read_now();
}

void RankStream::take_turn() {
    paused_ = paused();
    awaited_ = nullptr;
    read_now();
}

void RankStream::read_now() {
    if (!source_.is_open() || awaited_ != nullptr || await_room()) return;
    const Chunk chunk = forward_chunk();
    bytes_ += chunk.size();
    if (route_.keeps_last_bytes) keep_last_bytes(chunk);
    if (chunk.at_end || (closing_ && chunk.size() == 0)) return close();
    watch_tail(chunk);
    closing_ ? readable_.fire_soon() : readable_.start_after_moving(chunk.size(), chunk.more_waits);
}

bool RankStream::await_room() {
    for (const OutputRoute::Target& target : route_.targets) {
        if (target.outlet->has_room()) continue;
        readable_.stop();
        paused_at_ = Clock::now();
        awaited_ = target.outlet;
        awaited_->await_room(*this);
        return true;
    }
    return false;
}

// Heavy output is spliced into the outlet's pipe, and only its last block is read. If a line ends in that
// block, the spliced part holds only whole lines. Otherwise it is read back before any of it is written.
Chunk RankStream::forward_chunk() {
    const std::size_t waiting = source_.waiting();
    const Pipe* const splice_pipe = open_splice_pipe(waiting);
    // Labels can multiply the size of a chunk of empty lines.
    const std::size_t limit =
        splice_pipe != nullptr ? large_pipe : std::min(copied_chunk, large_pipe / (1 + route_.label.size()));
    Chunk chunk = source_.take(waiting, limit, splice_pipe);
    const bool hold_tail = forwarder_.keeps_lines_whole_ && !route_.is_interactive;
    if (splice_pipe != nullptr) {
        const std::size_t held = lines_.held();
        if (!chunk.bytes.empty() && (!hold_tail || chunk.bytes.find('\n') != std::string_view::npos)) {
            route_.targets.front().outlet->commit_spliced(held + chunk.passed);
            lines_.drop_held();
            forwarder_.tail_changed(*this, held);
        } else {
            source_.read_back(chunk, *splice_pipe, held);
        }
    }
    if (!chunk.bytes.empty()) emit(chunk.bytes, hold_tail);
    return chunk;
}

/// Returns the outlet's splice pipe, with the unfinished line written to it, or null if we must copy.
const Pipe* RankStream::open_splice_pipe(std::size_t waiting) {
    const std::string_view held = lines_.short_tail();
    if (waiting < least_spliced || !route_.label.empty() || route_.targets.size() != 1 ||
        held.size() > ReadBuffer::block) {
        return nullptr;
    }
    const Pipe* const splice_pipe = route_.targets.front().outlet->splice_pipe();
    // An empty pipe takes a block whole or not at all.
    const bool is_ready = splice_pipe != nullptr &&
                          (held.empty() || write(splice_pipe->write.get(), held.data(), held.size()) > 0);
    return is_ready ? splice_pipe : nullptr;
}

void RankStream::emit(std::string_view bytes, bool hold_tail) {
    const std::size_t held = lines_.held();
    const std::string label = expand_pattern(route_.label, route_.values);
    const std::string_view ready = hold_tail ? lines_.add(bytes, label, forwarder_.pool_.scratch)
                                             : lines_.release(bytes, label, forwarder_.pool_.scratch);
    if (!ready.empty()) route_.deliver(ready);
    forwarder_.tail_changed(*this, held);
}

void RankStream::keep_last_bytes(const Chunk& chunk) {
    const std::string_view added =
        chunk.bytes.substr(chunk.bytes.size() - std::min(chunk.bytes.size(), most_last_bytes));
    const std::size_t kept =
        chunk.passed > 0 ? 0 : std::min(last_bytes_.size(), most_last_bytes - added.size());
    last_bytes_.erase(0, last_bytes_.size() - kept).append(added);
}

void RankStream::release_tail() {
    emit("", false);
}

// An unfinished line that a full stdio buffer cut in two is held until its other half comes. Any other is a
// prompt, or the start of a line that is written in pieces.
void RankStream::watch_tail(const Chunk& chunk) {
    const bool was_due = std::exchange(prompt_is_due_, false);
    const bool is_same_tail = chunk.size() < ReadBuffer::block && lines_.held() > chunk.size();
    if (lines_.held() == 0 || chunk.is_cut) {
        prompt_.stop();
    } else if (was_due && is_same_tail && source_.is_being_written()) {
        tail_is_ambiguous_ = true;
        prompt_.start(ambiguous_tail_delay);
    } else if (was_due && is_same_tail) {
        release_tail();
        for (const OutputRoute::Target& target : route_.targets) target.outlet->flush_soon();
    } else if (chunk.size() > 0 && (!is_same_tail || !prompt_.active() || tail_is_ambiguous_)) {
        tail_is_ambiguous_ = chunk.may_be_cut;
        prompt_.start(tail_is_ambiguous_ ? ambiguous_tail_delay : prompt_delay);
    }
}

void RankStream::close() {
    release_tail();
    for (const OutputRoute::Target& target : route_.targets) {
        if (target.is_group && bytes_ > 0) target.outlet->write(expand_pattern(target.file, route_.values), "");
    }
    readable_.close();
    prompt_.stop();
    source_.close();
    if (--forwarder_.open_streams_ == 0 && forwarder_.on_all_closed) forwarder_.on_all_closed();
}

Forwarder::Forwarder(EventLoop& loop, ForwarderPool& pool) : loop_(loop), pool_(pool) {
    pool_.members.push_back(this);
}

Forwarder::~Forwarder() {
    for (const RankStream& stream : streams_) pool_.held_bytes -= stream.lines_.held();
    std::erase(pool_.members, this);
}

RankStream& Forwarder::add(Fd fd, StreamSource::Kind kind, OutputRoute route) {
    RankStream& stream = streams_.emplace_back(*this, std::move(fd), kind, std::move(route));
    ++open_streams_;
    return stream;
}

void Forwarder::tail_changed(RankStream& stream, std::size_t before) {
    pool_.held_bytes = pool_.held_bytes - before + stream.lines_.held();
    if (pool_.held_bytes <= most_held) return;
    RankStream* longest = &stream;
    for (Forwarder* member : pool_.members) {
        for (RankStream& other : member->streams_) {
            if (other.lines_.held() > longest->lines_.held()) longest = &other;
        }
    }
    longest->release_tail();
}

}  // namespace iolaus
