// A message on its way through the tree. Proxies route it by its address, and do not look inside.
#pragma once

#include <limits>
#include <string>

#include "base/ranges.hpp"

namespace iolaus {

/// Each topic has its own messages, between one part of mpiexec and its counterpart in the proxies.
enum class Topic : std::uint8_t {
    link,
    tree,
    job,
    input,
    fence,
    placement,
    pmi,
    names,
    pmix,
    wait,
    insight,
    hang,
    control,
    pool,
    torch,
    stage,
    file_data,  ///< It has a lane of its own, so it neither holds up other topics nor keeps order with them.
};

constexpr HostId root_host = 0;
// Addresses besides single hosts.
constexpr HostId the_launcher = std::numeric_limits<HostId>::max();
constexpr HostId all_hosts = the_launcher - 1;
constexpr HostId listed_hosts = the_launcher - 2;  ///< those in Envelope::hosts
constexpr HostId next_hop = the_launcher - 3;  ///< the process at the other end of the link

/// Envelopes from one sender to one receiver arrive in order, whatever their topics,
/// except that urgent ones overtake the rest.
struct Envelope {
    Topic topic = Topic::job;
    HostId from = 0;
    HostId to = 0;
    bool urgent = false;
    std::string body;
    /// The job that it is delivered to, if that still exists. With none, it is for the proxy or for mpiexec.
    std::optional<JobId> job;
    RangeSet hosts;

    template <typename Messages>
    Messages open() const {
        return wire::decode<Messages>(body);
    }
};

/// The address follows the body, so that neither of these copies it.
std::string pack_envelope(Envelope envelope);
/// Throws Error where the message is malformed.
Envelope unpack_envelope(std::string message);

/// A topic's messages are the alternatives of a std::variant, which names its topic thus:
///     template <> inline constexpr std::optional<Topic> topic_of<WaitMessage> = Topic::wait;
template <typename Messages>
inline constexpr std::optional<Topic> topic_of = std::nullopt;

template <typename Messages>
Envelope make_envelope(HostId to, const Messages& message, bool urgent = false) {
    static_assert(topic_of<Messages>.has_value(), "send a topic's variant, not one of its alternatives");
    return {.topic = *topic_of<Messages>, .to = to, .urgent = urgent, .body = wire::encode(message)};
}

class MessageSender {
public:
    /// Delivery is never inside this call, even to the sender's own host.
    virtual void post(Envelope envelope) = 0;

    template <typename Messages>
    void send(HostId to, const Messages& message, bool urgent = false) {
        post(make_envelope(to, message, urgent));
    }

    template <typename Messages>
    void send_to_each(const RangeSet& hosts, std::optional<JobId> job, const Messages& message,
                      bool urgent = false) {
        if (hosts.empty()) return;
        Envelope envelope = make_envelope(listed_hosts, message, urgent);
        envelope.job = job;
        envelope.hosts = hosts;
        post(std::move(envelope));
    }

protected:
    ~MessageSender() = default;
};

}  // namespace iolaus
