// Starting proxies on other hosts, up to the point where a byte stream joins parent and child.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/children.hpp"
#include "base/fd.hpp"
#include "tree/cipher.hpp"
#include "tree/subtree.hpp"

namespace iolaus {

/// A byte stream to a peer that has proved to be a proxy of this job. The descriptors are non-blocking.
struct Channel {
    Fd input;
    Fd output;
    std::string already_read;  ///< the start of the peer's stream, where the handshake read too far
    std::unique_ptr<Cipher> cipher;  ///< for TCP; `already_read` has been through it
};

/// Called from the loop, never from inside a call to the starter.
class StarterEvents {
public:
    virtual void connected(HostId child, Channel channel) = 0;
    /// The host never connected. With `try_from_root`, the root proxy starts its subtree instead.
    /// Under a starter that starts all hosts at once, it may be any host below this one.
    virtual void start_failed(HostId host, const std::string& reason, bool try_from_root) = 0;
    /// Text for mpiexec's stdout: the manual starter's commands.
    virtual void announce(const std::string& text) = 0;
    virtual void warn(const std::string& text) = 0;

protected:
    ~StarterEvents() = default;
};

/// The caller keeps the deadline (--host-timeout) and the heartbeats.
class ProxyStarter {
public:
    /// Ends the helpers that it started and that still run.
    virtual ~ProxyStarter() = default;

    /// Sets up one channel to the top host of each subtree, whose proxy in turn starts
    /// `subtree.children(fanout)`. The root proxy may call this again, for more hosts.
    virtual void start(const std::vector<Subtree>& children) = 0;
    /// Gives up on a child, connected or not, and ends its helper.
    virtual void abandon(HostId child) = 0;
    /// What the child's helper last wrote to stderr, to explain a loss; it may be empty.
    virtual std::string stderr_tail(HostId child) = 0;
    /// Every channel is closed. Calls back, within a bounded time, when the helpers have been reaped.
    virtual void finish(Callback done) = 0;
};

/// What a proxy other than the root learns as it reaches its parent, and its starter needs later.
struct ListenInfo;

struct ParentConnection {
    Channel parent;
    std::shared_ptr<ListenInfo> listen_info;  ///< null where the channel is the proxy's stdio
};

/// Connects a new proxy to its parent, given its arguments from argv[1] on. It blocks,
/// for a bounded time, and throws Error. Afterwards descriptors 0 and 1 are /dev/null.
ParentConnection join_parent(const std::vector<std::string>& arguments);

struct StarterContext {
    EventLoop& loop;
    Children& children;
    const TreeSettings& settings;
    HostId self;
    StarterEvents& events;
    std::shared_ptr<ListenInfo> listen_info;
};

/// Called when a proxy first has children. Hosts that are `is_local` are forked, whatever the kind.
std::unique_ptr<ProxyStarter> make_starter(const StarterContext& context);

/// What becomes of one of mpiexec's variables on a host whose proxy `kind` started.
enum class RemoteVariable { sent, sent_if_unset, withheld };
/// `all` is mpiexec's environment, which tells a value that the scheduler chose from one that the user did.
RemoteVariable treatment_of(std::string_view name, StarterKind kind, const Environment& all = {});

}  // namespace iolaus
