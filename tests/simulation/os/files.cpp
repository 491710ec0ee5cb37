#include "tests/simulation/os/files.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

#include "tests/simulation/os/kernel.hpp"

namespace iolaus::simulation {
namespace {

constexpr std::size_t pipe_bytes = 64 << 10;
constexpr std::size_t socket_bytes = 256 << 10;

}  // namespace

bool File::read_all(std::string& text) {
    static std::array<char, pipe_bytes> block;
    while (true) {
        const ssize_t count = read(block.data(), block.size());
        if (count <= 0) return count == -EAGAIN;
        text.append(block.data(), static_cast<std::size_t>(count));
    }
}

void File::add_waiter(Waiter& waiter) {
    const Charging nobody(nullptr);
    waiters_.push_back(&waiter);
}

void File::wake_waiters() const {
    for (Waiter* waiter : waiters_) waiter->wake();
}

ssize_t TextFile::read(char* buffer, std::size_t size) {
    const std::size_t count = text_.copy(buffer, size);
    text_.erase(0, count);
    return static_cast<ssize_t>(count);
}

/// One direction of a stream.
struct Stream::Buffer {
    std::string bytes;
    std::size_t room = 0;  ///< less what is still on the network
    Stream* reader = nullptr;
    Stream* writer = nullptr;
    Node* from = nullptr;  ///< null unless it crosses the network
    Node* to = nullptr;
    Duration last_arrival{};
    int write_error = 0;
    bool has_ended = false;

    /// Has `change` take effect at the far end, in order.
    template <typename Change>
    static void transmit(const std::shared_ptr<Buffer>& buffer, Change change) {
        if (buffer->from == nullptr) return change(*buffer);
        buffer->last_arrival = std::max(buffer->last_arrival, kernel().now() + kernel().costs.latency);
        kernel().clock.at(buffer->last_arrival, [buffer, change = std::move(change)] {
            if (!buffer->from->is_cut_off && !buffer->to->is_cut_off) change(*buffer);
        });
    }

    void wake_reader() const {
        if (reader != nullptr) reader->wake_waiters();
    }
    void wake_writer() const {
        if (writer != nullptr) writer->wake_waiters();
    }
};

void Stream::join(Stream& writer, Stream& reader, std::size_t capacity) {
    writer.out_ = reader.in_ =
        std::make_shared<Buffer>(Buffer{.room = capacity, .reader = &reader, .writer = &writer});
}

Stream::Ends Stream::pipe() {
    const Charging nobody(nullptr);
    Ends ends{std::make_shared<Stream>(), std::make_shared<Stream>()};
    join(*ends.second, *ends.first, pipe_bytes);
    return ends;
}

Stream::Ends Stream::socket_pair() {
    const Charging nobody(nullptr);
    Ends ends{std::make_shared<Stream>(), std::make_shared<Stream>()};
    join(*ends.first, *ends.second, socket_bytes);
    join(*ends.second, *ends.first, socket_bytes);
    return ends;
}

Stream::Ends Stream::connection(Node& one, Node& other) {
    Ends ends = socket_pair();
    ends.first->out_->from = ends.first->in_->to = &one;
    ends.first->in_->from = ends.first->out_->to = &other;
    for (Node* node : {&one, &other})
        node->most_connections = std::max(node->most_connections, ++node->connections);
    return ends;
}

Stream::~Stream() {
    if (is_on_network()) --out_->from->connections;
    if (in_) {
        in_->reader = nullptr;
        refuse_input(EPIPE);
    }
    if (out_) {
        out_->writer = nullptr;
        shut_down_writing();
    }
}

void Stream::shut_down_writing() {
    const Charging nobody(nullptr);
    out_->write_error = EPIPE;
    Buffer::transmit(out_, [](Buffer& buffer) {
        buffer.has_ended = true;
        buffer.wake_reader();
    });
}

void Stream::refuse_input(int error) {
    const Charging nobody(nullptr);
    // The error travels behind our own data, so the peer can read all of that first.
    Buffer::transmit(out_ ? out_ : in_, [in = in_, error](Buffer& /*out*/) {
        in->write_error = error;
        in->wake_writer();
    });
}

bool Stream::is_on_network() const {
    return out_ && out_->from != nullptr;
}

std::size_t Stream::waiting() const {
    return in_ ? in_->bytes.size() : 0;
}

bool Stream::is_readable() const {
    return in_ && (!in_->bytes.empty() || in_->has_ended);
}

bool Stream::is_writable() const {
    return out_ && !is_connecting && (out_->room > 0 || out_->write_error != 0);
}

ssize_t Stream::read(char* buffer, std::size_t size) {
    if (!in_) return -EBADF;
    if (in_->bytes.empty()) return in_->has_ended ? 0 : -EAGAIN;
    const std::size_t count = in_->bytes.copy(buffer, size);
    if (in_->bytes.erase(0, count).empty()) in_->bytes.shrink_to_fit();
    if (in_->room == 0) in_->wake_writer();
    in_->room += count;
    return static_cast<ssize_t>(count);
}

ssize_t Stream::write(std::string_view bytes) {
    if (!out_) return -EBADF;
    if (out_->write_error != 0) return -out_->write_error;
    if (out_->room == 0) return -EAGAIN;
    const Charging nobody(nullptr);
    bytes = bytes.substr(0, out_->room);
    out_->room -= bytes.size();
    Buffer::transmit(out_, [sent = std::string(bytes)](Buffer& buffer) {
        buffer.bytes += sent;
        buffer.wake_reader();
    });
    return static_cast<ssize_t>(bytes.size());
}

}  // namespace iolaus::simulation
