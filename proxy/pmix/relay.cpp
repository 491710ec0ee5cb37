#include "proxy/pmix/relay.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>

#include "base/error.hpp"

namespace iolaus::pmix {
namespace {

/// Returns nothing at the end of the stream, and an empty block if no bytes have arrived yet.
std::optional<std::string_view> receive_block(int socket) {
    static std::array<char, 65536> block;
    const ssize_t count = recv(socket, block.data(), block.size(), MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) return std::nullopt;
    return std::string_view(block.data(), count < 0 ? 0 : static_cast<std::size_t>(count));
}

/// Nagle's algorithm in the client waits for our ACK, which the kernel would otherwise delay by 40 ms.
void acknowledge_at_once(int socket) {
    const int on = 1;
    setsockopt(socket, IPPROTO_TCP, TCP_QUICKACK, &on,
               sizeof on);  // libpmix's Unix socket refuses it, harmlessly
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
    acknowledge_at_once(from_);
    if (on_first_input_) std::exchange(on_first_input_, nullptr)();
}

Relay::Relay(EventLoop& loop, Fd client, Events events)
    : loop_(loop),
      events_(std::move(events)),
      client_(std::move(client)),
      greeting_arrives_(loop, client_.get(), Until::readable, [this] { read_greeting(); }) {
    greeting_arrives_.start();
}

/// The watch stays on after the greeting, so that we notice if a waiting client hangs up.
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

Relay::Connected Relay::connect_to_library(const std::string& socket_path) {
    Fd library(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (!library && errno == EMFILE) return Connected::no_descriptor;
    sockaddr_un address{.sun_family = AF_UNIX};
    socket_path.copy(address.sun_path, sizeof address.sun_path - 1);
    if (!library || connect(library.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
        if (errno == EAGAIN) return Connected::queue_full;
        fail_errno("cannot connect a rank to the PMIx server");
    }
    library_ = std::move(library);
    greeting_arrives_.stop();
    requests_.emplace(loop_, client_.get(), library_.get(), events_.began, [this] { end(Side::client); });
    replies_.emplace(loop_, library_.get(), client_.get(), nullptr, [this] { end(Side::library); });
    requests_->forward(greeting_);
    replies_->forward("");
    return Connected::yes;
}

void Relay::end(Side side) {
    greeting_arrives_.stop();
    if (requests_) requests_->stop();
    if (replies_) replies_->stop();
    events_.ended(side);
}

}  // namespace iolaus::pmix
