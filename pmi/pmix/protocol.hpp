// The messages between a proxy and its PMIx server. The server only translates between libpmix and these
// messages. The proxy does whatever needs a timer, another host or a decision about the job.
#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <vector>

#include "base/mpi_spawn.hpp"
#include "base/ranges.hpp"

namespace iolaus::pmix {

constexpr const char* server_namespace = "iolaus";

struct Process {
    JobId job = 0;
    RankId rank = 0;
    IOLAUS_FIELDS(job, rank)
};

using Members = std::map<JobId, RangeSet>;
using RequestId = std::uint64_t;

// To the server.

/// The first message.
struct Start {
    HostId host = 0;
    std::string host_name;
    std::string directory;  ///< for the library's files and the ranks' session directories
    std::string topology_file;  ///< empty: the library probes the machine
    IOLAUS_FIELDS(host, host_name, directory, topology_file)
};

/// The Unix socket on which libpmix listens, inside `Start::directory`.
inline std::string library_socket_path(const std::string& directory) {
    return directory + "/socket";
}

/// Where the job's ranks make their session directories, inside `Start::directory`.
inline std::string job_directory(const std::string& directory, JobId job) {
    return directory + "/job" + std::to_string(job);
}

/// A job as the receiving host sees it.
struct Job {
    struct App {
        std::string command_line;
        std::string directory;
        std::uint32_t ranks = 0;
        IOLAUS_FIELDS(command_line, directory, ranks)
    };
    struct Node {
        std::string name;
        RangeSet ranks;
        IOLAUS_FIELDS(name, ranks)
    };
    struct Binding {
        RangeSet cpus;
        std::string locality;
        IOLAUS_FIELDS(cpus, locality)
    };

    JobId id = 0;
    std::string name;  ///< its namespace
    std::uint32_t size = 0;
    std::uint32_t universe_size = 0;
    std::string fabric_key;
    std::optional<Process> parent;
    std::vector<App> apps;
    std::map<HostId, Node> nodes;
    std::map<RankId, Binding> bindings;  ///< of the bound ranks on this host
    bool oversubscribed = false;
    IOLAUS_FIELDS(id, name, size, universe_size, fabric_key, parent, apps, nodes, bindings, oversubscribed)
};

enum class Outcome : std::uint8_t { done, failed, timed_out };

/// Only the first reply to a request counts; later ones are dropped.
struct Reply {
    RequestId request = 0;
    Outcome outcome = Outcome::done;
    std::string data;
    IOLAUS_FIELDS(request, outcome, data)
};

/// Direct modex: another server wants what a rank here has committed.
struct Fetch {
    HostId asker = 0;
    RequestId request = 0;
    Process owner;
    IOLAUS_FIELDS(asker, request, owner)
};

/// From a rank on another host.
struct Event {
    int code = 0;
    Process source;
    std::uint8_t range = 0;
    std::string packed_info;
    IOLAUS_FIELDS(code, source, range, packed_info)
};

struct PeerDied {
    Process peer;
    IOLAUS_FIELDS(peer)
};

/// The job has ended on every host. All that the server and libpmix keep about it is freed.
struct ForgetJob {
    JobId job = 0;
    IOLAUS_FIELDS(job)
};

using ToServer = std::variant<Start, Job, Reply, Fetch, Event, PeerDied, ForgetJob>;

// Requests to the proxy, each of which gets a Reply.

struct Finalize {
    Process rank;
    IOLAUS_FIELDS(rank)
};

struct Abort {
    Process rank;
    int code = 0;
    IOLAUS_FIELDS(rank, code)
};

/// A fence among hosts. The reply holds the data of them all.
struct Gather {
    std::string name;
    Members members;
    RangeSet hosts;
    std::string data;
    IOLAUS_FIELDS(name, members, hosts, data)
};

/// The proxy replies with `timed_out` after the delay.
struct Alarm {
    std::chrono::seconds delay{};
    IOLAUS_FIELDS(delay)
};

struct Publish {
    std::string name;
    std::string value;
    bool read_once = false;
    IOLAUS_FIELDS(name, value, read_once)
};

struct Lookup {
    std::string name;
    std::chrono::seconds timeout{};
    IOLAUS_FIELDS(name, timeout)
};

struct Unpublish {
    std::string name;
    IOLAUS_FIELDS(name)
};

/// Fails if a member on this host needs another version of libpmix in the server to form a group.
struct CheckGroup {
    Members members;
    IOLAUS_FIELDS(members)
};

/// The reply to a SpawnRequest holds the new namespace.
struct ProxyRequest {
    using Body =
        std::variant<Finalize, Abort, Gather, Alarm, Publish, Lookup, Unpublish, SpawnRequest, CheckGroup>;
    RequestId id = 0;
    Body body;
    IOLAUS_FIELDS(id, body)
};

// Other messages from the server, which get no reply.

/// libpmix accepts connections on its socket.
struct Listening {
    std::string version;  ///< the library's, such as "4.2.2"
    IOLAUS_FIELDS(version)
};

/// The job's ranks may connect.
struct Registered {
    JobId job = 0;
    IOLAUS_FIELDS(job)
};

/// An encoded ToServer for the servers of other hosts.
struct PeerMessage {
    RangeSet to;
    std::string message;
    IOLAUS_FIELDS(to, message)
};

struct Log {
    Process rank;
    std::string text;
    std::string subject;  ///< unless it is empty, only the first text on a subject is shown
    IOLAUS_FIELDS(rank, text, subject)
};

using FromServer = std::variant<Listening, Registered, ProxyRequest, PeerMessage, Log>;

/// Both ends are on one host, so the length in front is in its byte order.
inline std::string frame(std::string_view message, std::size_t bytes_to_follow = 0) {
    const std::size_t length = message.size() + bytes_to_follow;
    return std::string(reinterpret_cast<const char*>(&length), sizeof length).append(message);
}

/// The frame of a successful Reply, up to where its data begins.
inline std::string front_of_reply(RequestId request, std::size_t data_size) {
    std::string message = wire::encode(ToServer(Reply{.request = request}));
    message.pop_back();  // the length of the data, which is the last field
    wire::put_varint(message, data_size);
    return frame(message, data_size);
}

/// Hands each whole message at the front of `input` to `handle`, and removes it.
template <typename Message, typename Handler>
void take_frames(std::string& input, Handler handle) {
    constexpr std::size_t usual_capacity = 1 << 20;
    constexpr std::size_t most_reserved = 1 << 30;
    std::string_view rest = input;
    std::size_t length = 0;
    for (; rest.size() >= sizeof length; rest.remove_prefix(sizeof length + length)) {
        std::memcpy(&length, rest.data(), sizeof length);
        if (rest.size() - sizeof length < length) break;
        handle(wire::decode<Message>(rest.substr(sizeof length, length)));
    }
    input.erase(0, input.size() - rest.size());
    // A fence's data can be large. Its buffer is made in one step, and not kept.
    if (input.size() >= sizeof length) {
        const std::size_t needed = sizeof length + std::min(length, most_reserved);
        if (needed > input.capacity()) input.reserve(needed);
    } else if (input.capacity() > usual_capacity) {
        input.shrink_to_fit();
    }
}

}  // namespace iolaus::pmix
