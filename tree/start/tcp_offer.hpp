// --links tcp: a proxy that a login started moves its link from the login's stdio to TCP.
//
// The parent precedes its marker with the line `call HOST_ID PARENT MILLISECONDS ENDPOINT SECRET`. The child
// then decides, and says so exactly once: `joined` on the new connection, or `stay REASON` on its stdout.
#pragma once

#include <map>

#include "tree/start/auth_listener.hpp"
#include "tree/start/connect.hpp"
#include "tree/start/starter_state.hpp"

namespace iolaus::start {

constexpr std::string_view joined_answer = "joined";
constexpr std::string_view stay_answer = "stay ";

/// The parent's side. Logins share it, so the port is open for as long as one of them may need it.
class TcpOffers {
public:
    using OnCall = std::function<void(std::unique_ptr<LineConnection>)>;

    /// Throws Error where it cannot listen.
    TcpOffers(StarterState& state, std::size_t expected);

    /// Returns the line for the child. `on_call` gets each connection that proves to be from that child.
    std::string offer(HostId child, OnCall on_call);
    void withdraw(HostId child) { awaited_.erase(child); }

private:
    void on_authenticated(std::unique_ptr<LineConnection> connection, const std::string& identity);

    StarterState& state_;
    std::string secret_ = make_secret();
    std::string endpoint_;
    std::map<HostId, OnCall> awaited_;
    std::optional<AuthListener> listener_;
};

/// Says, once, that --links tcp has not taken effect.
void warn_of_fallback(StarterState& state, const std::string& reason);

/// Throws Error.
ConnectRequest parse_offer(std::string_view line);

/// The child's side. `preamble` is what came before the parent's marker. Returns the channel to use: `stdio`
/// where there is no offer, or the parent cannot be reached. It blocks for a bounded time, and throws Error.
Channel take_tcp_offer(std::string_view preamble, Channel stdio);

}  // namespace iolaus::start
