// The root proxy's TCP server. All proxies connect to it first, and it redirects each to its parent.
//
// After the handshake, in which a proxy says `id HOST_ID` or `node NAME...`, the root sends encrypted commands:
//
//     listen LOW HIGH [IFACE]       to a proxy with children, which answers `at ENDPOINT`
//     stay                          to its own child: the connection is now their channel
//     go HOST_ID PARENT ENDPOINT    to any other, which connects there, answers `joined` and disconnects
//     leave REASON                  to one that is not expected
//
// Any answer may be `failed REASON`. Like the handshake, this must not change between versions.
#pragma once

#include <map>

#include "tree/start/auth_listener.hpp"
#include "tree/start/commands.hpp"
#include "tree/start/starter_state.hpp"

namespace iolaus::start {

/// A host's name without its domain, in lower case: what its spellings have in common.
std::string short_host_name(std::string_view name);

/// The hosts of one call to start(), from when they are started until each has its parent.
class ConnectBackServer {
public:
    /// Throws Error where it cannot listen.
    ConnectBackServer(StarterState& state, const std::vector<Subtree>& children);
    ~ConnectBackServer() { remove_secret_file(); }

    const std::map<HostId, Host>& hosts() const { return hosts_; }
    std::vector<std::string> host_names() const;
    /// The proxy's command line, to which `--id` may be added.
    Words proxy_command() const;
    /// Our environment with the secret.
    Environment environment() const;
    /// For a proxy that inherits no environment: a private file that is removed when all have connected.
    const std::string& secret_file();
    /// The host that goes by this name.
    std::optional<HostId> find(std::string_view name) const;
    bool any_connected() const { return any_connected_; }
    /// Whether no host has connected, failed or been given up yet.
    bool awaits_all() const { return !any_connected_ && awaited_.size() == hosts_.size(); }

    /// Records which helper started a host's proxy.
    void set_helper(HostId host, Helper& helper) { helpers_[host] = &helper; }
    Helper* helper_of(HostId host) const;
    /// Reports the failure, unless the host has its parent already.
    void fail_host(HostId host, const std::string& reason);
    void fail_all(const std::string& reason);
    /// Stops waiting for a host and those below it.
    void abandon(HostId host);
    /// Stops waiting for anybody. Where a host never came or was lost, the helpers are ended too,
    /// as they would wait for it.
    void cancel();

private:
    struct Member {
        HostId parent = 0;
        std::vector<HostId> children;
        std::unique_ptr<LineConnection> connection;
        std::string endpoint;  ///< where it listens, if it has children
        bool awaits_parent = false;
    };

    void add_member(const Subtree& subtree, HostId parent);
    std::optional<HostId> identify(std::string_view identity) const;
    void on_authenticated(std::unique_ptr<LineConnection> connection, const std::string& identity);
    void on_line(HostId host, const std::optional<std::string>& line);
    void send_to_parent(HostId host);
    void note_joined(HostId host);
    void fail_if_none_can_join();
    void remove_member(HostId host);
    void remove_secret_file();

    StarterState& state_;
    std::string secret_ = make_secret();
    std::string secret_file_;
    std::map<HostId, Host> hosts_;
    std::multimap<std::string, HostId> by_short_name_;
    std::map<HostId, Member> awaited_;
    std::map<HostId, std::string> endpoints_;  ///< of the root, and of the parents that have joined
    std::map<HostId, Helper*> helpers_;
    bool any_connected_ = false;
    bool any_missing_ = false;
    std::optional<AuthListener> auth_listener_;
};

/// The same for a proxy below the root, which only has to let its own children in.
class ChildAcceptor {
public:
    ChildAcceptor(StarterState& state, ListenInfo& listen_info, RangeSet children);

    void stop_awaiting(HostId child);

private:
    void on_authenticated(std::unique_ptr<LineConnection> connection, const std::string& identity);

    StarterState& state_;
    RangeSet awaited_;
    std::optional<AuthListener> auth_listener_;
};

}  // namespace iolaus::start
