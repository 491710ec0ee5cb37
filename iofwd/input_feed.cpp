#include "iofwd/input_feed.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "base/pipe_size.hpp"

namespace iolaus {
namespace {

constexpr int one_page = 4096;

}  // namespace

InputFeed::Reader::Reader(InputFeed& feed, RankId id, Fd our_end, Fd their_end)
    : rank(id),
      ours(std::move(our_end)),
      theirs(std::move(their_end)),
      writable(feed.loop_, ours.get(), Until::writable, feed.pace_, [this, &feed] {
          if (std::exchange(holds_sample, false)) fcntl(ours.get(), F_SETPIPE_SZ, usual_pipe);
          feed.feed(*this);
      }) {}

void InputFeed::Reader::close() {
    writable.close();
    ours.reset();
}

InputFeed::InputFeed(EventLoop& loop, std::function<void(std::uint64_t)> on_taken)
    : loop_(loop), on_taken_(std::move(on_taken)), acknowledgement_(loop, [this] { acknowledge(); }) {}

void InputFeed::add_reader(RankId rank, Fd ours, Fd theirs) {
    readers_.emplace_back(*this, rank, std::move(ours), std::move(theirs));
}

void InputFeed::remove_reader(RankId rank) {
    const auto reader =
        std::find_if(readers_.begin(), readers_.end(), [&](const Reader& each) { return each.rank == rank; });
    if (reader == readers_.end()) return;
    int unread = 0;
    if (ioctl((reader->theirs ? reader->theirs : reader->ours).get(), FIONREAD, &unread) != 0) unread = 0;
    most_read_ = std::max(
        most_read_, reader->written - std::min<std::uint64_t>(reader->written, static_cast<unsigned>(unread)));
    readers_.erase(reader);
    acknowledgement_.start();
}

void InputFeed::receive(std::string bytes, bool is_sample) {
    if (readers_.empty()) return;
    ended_ = bytes.empty();
    if (!ended_) pieces_.push_back(std::move(bytes));
    for (Reader& reader : readers_) {
        if (!reader.ours) continue;
        // A pipe of one page becomes writable again only when the rank has emptied it.
        reader.holds_sample = is_sample && !ended_ && fcntl(reader.ours.get(), F_SETPIPE_SZ, one_page) > 0;
        if (!reader.writable.active()) feed(reader);
    }
    acknowledgement_.start();
}

void InputFeed::feed(Reader& reader) {
    acknowledgement_.start();
    const std::uint64_t written_before = reader.written;
    std::uint64_t start = taken_;
    for (const std::string& piece : pieces_) {
        const std::uint64_t end = start + piece.size();
        if (reader.written < end) {
            const ssize_t count =
                write(reader.ours.get(), &piece[reader.written - start], end - reader.written);
            if (count < 0 && errno != EAGAIN && errno != EINTR) return reader.close();
            reader.written += static_cast<std::uint64_t>(std::max<ssize_t>(count, 0));
            if (reader.holds_sample) return reader.writable.start();
            if (reader.written < end)
                return reader.writable.start_after_moving(reader.written - written_before);
        }
        start = end;
    }
    ended_ ? reader.close() : reader.writable.stop();
}

void InputFeed::acknowledge() {
    std::uint64_t slowest = wants_no_more;
    for (const Reader& reader : readers_) {
        if (reader.ours) slowest = std::min(slowest, reader.holds_sample ? 0 : reader.written);
    }
    const std::uint64_t before = taken_;
    for (; !pieces_.empty() && taken_ + pieces_.front().size() <= slowest; pieces_.pop_front()) {
        taken_ += pieces_.front().size();
    }
    if (taken_ > before) on_taken_(slowest == wants_no_more ? wants_no_more : taken_);
}

}  // namespace iolaus
