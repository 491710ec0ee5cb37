#include "tree/start/gate.hpp"

#include "base/log.hpp"

namespace iolaus::start {
namespace {

// A real proxy that is dropped for either limit calls again.
constexpr std::size_t spare_places = 64;
constexpr Duration time_to_prove = std::chrono::seconds(5);

}  // namespace

Call::Call(EventLoop& loop, Fd socket)
    : socket_(std::move(socket)), readable_(loop, socket_.fd(), Until::readable, [this] { read(); }) {
    readable_.start();
}

Channel Call::into_channel() {
    readable_.stop();
    return socket_.into_channel();
}

void Call::read() {
    const bool is_open = socket_.receive();
    const auto line = socket_.take_line();
    if (line || !is_open) OnLine{on_line_}(line);
}

Gate::Gate(EventLoop& loop, Fd listener, Credentials credentials, std::size_t expected, OnProxy on_proxy)
    : loop_(loop),
      credentials_(std::move(credentials)),
      most_strangers_(expected + spare_places),
      on_proxy_(std::move(on_proxy)),
      overdue_(loop, [this] { drop_overdue(); }),
      listener_(loop, std::move(listener), [this](Fd socket) { admit(std::move(socket)); }) {}

void Gate::admit(Fd socket) {
    set_nonblocking(socket);
    if (strangers_.size() >= most_strangers_) strangers_.pop_front();
    const auto stranger =
        strangers_.insert(strangers_.end(), {std::make_unique<Call>(loop_, std::move(socket)),
                                             ListenerHandshake(credentials_), Clock::now() + time_to_prove});
    stranger->call->listen([this, stranger](const auto& line) { hear(stranger, line); });
    if (!overdue_.active()) overdue_.start(time_to_prove);
}

void Gate::hear(Strangers::iterator stranger, const std::optional<std::string>& line) {
    if (line && !stranger->handshake.has_challenged()) {
        if (const auto challenge = stranger->handshake.challenge(*line)) {
            stranger->call->send(*challenge);
            return;
        }
    }
    const auto identity = line ? stranger->handshake.verify(*line) : std::nullopt;
    std::unique_ptr<Call> call = std::move(stranger->call);
    strangers_.erase(stranger);
    if (!identity) {
        trace("dropped a connection that did not prove the job's secret");
        return;
    }
    call->send(welcome);
    OnProxy{on_proxy_}(std::move(call), *identity);
}

void Gate::drop_overdue() {
    const Clock::time_point now = Clock::now();
    while (!strangers_.empty() && strangers_.front().deadline <= now) strangers_.pop_front();
    if (!strangers_.empty()) overdue_.start(std::chrono::ceil<Duration>(strangers_.front().deadline - now));
}

}  // namespace iolaus::start
