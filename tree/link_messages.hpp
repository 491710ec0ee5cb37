// The messages between the two ends of one link.
#pragma once

#include "base/signals.hpp"
#include "tree/envelope.hpp"
#include "tree/frames.hpp"
#include "tree/link_policy.hpp"
#include "tree/subtree.hpp"

namespace iolaus {

enum class StreamKind : std::uint8_t { plain, terminal, discarded };

/// What mpiexec's standard streams are, and what else it inherited. Every host copies this for its ranks.
struct StdioConfig {
    std::array<StreamKind, 2> streams{};  ///< stdout and stderr
    bool streams_are_one = false;  ///< as after 2>&1
    std::uint16_t rows = 0;
    std::uint16_t columns = 0;
    std::string interactive_modes;  ///< the terminal's, where one rank takes it over
    SignalSet ignored_signals = 0;
    std::uint32_t umask = 0;
    std::chrono::microseconds launched{};  ///< since the epoch
    bool makes_directories = false;  ///< for named files of output, since their names hold a rank's number
    /// For %p in patterns, since Hydra numbers only the proxies that have ranks.
    HostId first_numbered_proxy = 0;
    bool groups_output = false;  ///< Each rank's output is written in one piece, when its stream ends.

    bool interactive() const { return !interactive_modes.empty(); }
    IOLAUS_FIELDS(streams, streams_are_one, rows, columns, interactive_modes, ignored_signals, umask, launched,
                  makes_directories, first_numbered_proxy, groups_output)
};

/// The first message to a proxy.
struct Setup {
    TreeSettings settings;
    StdioConfig stdio_config;
    Subtree subtree;
    std::uint64_t output_window = 0;  ///< its credit in each lane of output
    bool was_adopted = false;  ///< its first parent could not start it
    std::string scratch_token;  ///< for the root proxy, whose guardian is mpiexec
    IOLAUS_FIELDS(settings, stdio_config, subtree, output_window, was_adopted, scratch_token)
};

/// mpiexec sends one only when it suspects that the root proxy is stuck, and that proxy answers it.
struct Heartbeat {
    bool expects_suspension = false;  ///< the sender is about to be suspended, so silence is no failure
    IOLAUS_FIELDS(expects_suspension)
};

struct Credit {
    Lane lane = Lane::out;
    std::uint64_t bytes = 0;
    bool token = false;  ///< for one chunk that is too long for the window; see iofwd/credit.hpp
    IOLAUS_FIELDS(lane, bytes, token)
};

/// These hosts become the root proxy's to start: mpiexec needs them for a spawn, or their parent
/// cannot log in to them. In that case the message climbs the tree, and each hop forgets them.
struct Adopt {
    Subtree subtree;
    bool as_leaves = false;
    MissedHeartbeats missed_heartbeats;  ///< of the top host; a second try does not restart its timeout
    IOLAUS_FIELDS(subtree, as_leaves, missed_heartbeats)
};

/// The subtree has ended and all its output has been sent. The parent answers by closing the link.
struct Goodbye {
    std::string problem;  ///< if there is one, the proxy gives up instead, and its guardian ends the ranks
    IOLAUS_FIELDS(problem)
};

using LinkMessage = std::variant<Setup, Heartbeat, Credit, Adopt, Goodbye>;
template <>
inline constexpr std::optional<Topic> topic_of<LinkMessage> = Topic::link;

}  // namespace iolaus
