// Starting one proxy whose channel is its helper's own stdio, unless --links tcp moves it.
#pragma once

#include "tree/start/proxy_sender.hpp"
#include "tree/start/starter_state.hpp"
#include "tree/start/tcp_offer.hpp"

namespace iolaus::start {

/// Runs a proxy on this host, joined to us by a socket pair. Throws Error.
Helper& fork_proxy(StarterState& state, HostId id);

/// Logs in to a host, again if its sshd is too busy, and waits for the proxy's marker. If the host turns out
/// to lack this version of the proxy, a second login sends it.
class Login {
public:
    /// `tcp` is null unless the proxy is to be offered TCP. The first attempt waits for `barrier`, if any; see
    /// SpawnSpec.
    Login(StarterState& state, HostId id, Host host, std::shared_ptr<TcpOffers> tcp, const Pipe* barrier);
    ~Login();

    /// The helper of the latest login, or null if none could be run.
    Helper* helper() const { return helper_; }

private:
    void attempt(const Pipe* barrier = nullptr);
    void run_helper(const Pipe* barrier);
    void read_output();
    void helper_exited();
    void answer_marker(bool has_our_version);
    void take_call(std::unique_ptr<LineConnection> connection);
    void read_refusal();
    void withdraw_offer();
    void connect_over_stdio();
    void connect(Channel channel);
    void end_attempt();
    void attempt_failed();
    bool may_send_proxy() const;
    void send_proxy();
    void give_up(std::string reason);

    StarterState& state_;
    HostId id_;
    Host host_;
    std::shared_ptr<TcpOffers> tcp_;
    bool has_offered_tcp_ = false;
    std::unique_ptr<LineConnection> call_;  ///< the proxy's, until it says that it will use it
    Helper* helper_ = nullptr;
    Duration backoff_ = std::chrono::milliseconds(100);
    Tail login_output_;  ///< kept because nologin, for example, prints its reason on stdout
    std::string unmatched_;  ///< the end of the output, where the marker may have begun
    bool sends_proxy_ = false;
    Channel channel_;
    std::optional<ProxySender> sender_;
    std::optional<Watch> readable_;
    Timer retry_;
    Timer failure_timer_;
};

}  // namespace iolaus::start
