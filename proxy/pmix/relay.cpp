#include "proxy/pmix/relay.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>

#include "base/error.hpp"

namespace iolaus::pmix {
namespace {

/// Nothing at the end of the stream, and no bytes where none have come yet.
std::optional<std::string_view> receive_block(int socket) {
    static std::array<char, 65536> block;
    const ssize_t count = recv(socket, block.data(), block.size(), MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) return std::nullopt;
    return std::string_view(block.data(), count < 0 ? 0 : static_cast<std::size_t>(count));
}

void enable_tcp_option(int socket, int option) {
    const int on = 1;
    setsockopt(socket, IPPROTO_TCP, option, &on, sizeof on);  // failing that, it is only slower
}

}  // namespace

Pump::Pump(EventLoop& loop, int from, int to, Callback on_first_input, Callback on_end)
    : from_(from),
      to_(to),
      on_first_input_(std::move(on_first_input)),
      on_end_(std::move(on_end)),
      readable_(loop, from, Until::readable, [this] { read(); }),
      writable_(loop, to, Until::writable, [this] { forward(std::exchange(unsent_, {})); }) {}

void Pump::forward(std::string_view bytes) {
    const ssize_t sent = bytes.empty() ? 0 : send(to_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0) {
        unsent_ = bytes.substr(static_cast<std::size_t>(sent));
    } else if (errno == EAGAIN || errno == EINTR) {
        unsent_ = bytes;
    }  // else the receiver is gone, as the opposite pump will find
    if (unsent_.empty()) {
        writable_.stop();
        readable_.start();
    } else {
        readable_.stop();
        writable_.start();
    }
}

void Pump::stop() {
    readable_.stop();
    writable_.stop();
}

void Pump::read() {
    const auto block = receive_block(from_);
    if (!block) return on_end_();
    if (block->empty()) return;
    forward(*block);
    // libpmix holds back a message until its last one is acknowledged, which would take 40 ms.
    enable_tcp_option(from_, TCP_QUICKACK);
    if (on_first_input_) std::exchange(on_first_input_, nullptr)();
}

Relay::Relay(EventLoop& loop, Fd client, Events events)
    : loop_(loop),
      events_(std::move(events)),
      client_(std::move(client)),
      greeting_arrives_(loop, client_.get(), Until::readable, [this] { read_greeting(); }) {
    greeting_arrives_.start();
}

/// It goes on watching after the greeting, to see a client leave that is kept waiting.
void Relay::read_greeting() {
    const auto block = receive_block(client_.get());
    if (!block) return end(Side::client);
    if (block->empty()) return;
    const Greeting greeting = parse_greeting(greeting_ += *block);
    if (greeting.state == Greeting::State::malformed) return end(Side::client);
    if (greeting.state == Greeting::State::incomplete) return;
    state_our_identity(greeting, greeting_);
    events_.greeted(greeting);
}

void Relay::connect_to_library(std::uint16_t port) {
    library_.reset(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (!library_ ||
        (connect(library_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
         errno != EINPROGRESS)) {
        fail_errno("cannot connect a rank to the PMIx server");
    }
    enable_tcp_option(library_.get(), TCP_NODELAY);
    greeting_arrives_.stop();
    requests_.emplace(loop_, client_.get(), library_.get(), events_.began, [this] { end(Side::client); });
    replies_.emplace(loop_, library_.get(), client_.get(), nullptr, [this] { end(Side::library); });
    requests_->forward(greeting_);
    replies_->forward("");
}

void Relay::end(Side side) {
    greeting_arrives_.stop();
    if (requests_) requests_->stop();
    if (replies_) replies_->stop();
    events_.ended(side);
}

}  // namespace iolaus::pmix
