// The messages of --hang-timeout.
//
// A host reports only when its HostProgress changes, so a healthy job sends nothing. Once no host is active and
// one is waiting, mpiexec asks them all again, since a report may be on its way, and their answers decide.
#pragma once

#include "tree/envelope.hpp"

namespace iolaus {

/// What the ranks of a host have done for the whole of the timeout.
enum class HostProgress : std::uint8_t {
    active,  ///< one of them communicated or worked at some time
    idle,  ///< none did
    waiting,  ///< none did, and one was inside MPI
};

struct ProgressChanged {
    HostProgress progress = HostProgress::active;
    IOLAUS_FIELDS(progress)
};

struct AskPositions {
    std::uint32_t request = 0;
    IOLAUS_FIELDS(request)
};

/// In the order in which a hang's explanation lists them: those that others wait for come first.
enum class Position : std::uint8_t {
    exited,
    stopped,
    unmeasured,
    before_init,
    outside_mpi,
    in_finalize,
    in_other_call,
    in_test_loop,
    in_file_call,
    in_collective,
    in_init,
};

struct RankPosition {
    JobId job = 0;
    RankId rank = 0;
    HostId host = 0;
    Position position = Position::outside_mpi;
    std::string call;  ///< empty outside MPI
    std::uint64_t collectives = 0;  ///< how many it has begun
    bool is_python = false;
    double seconds_in_init = 0;  ///< if it is still there
    IOLAUS_FIELDS(job, rank, host, position, call, collectives, is_python, seconds_in_init)
};

struct HostPositions {
    std::uint32_t request = 0;
    HostProgress progress = HostProgress::active;
    std::vector<RankPosition> ranks;  ///< none if it is active
    IOLAUS_FIELDS(request, progress, ranks)
};

using HangMessage = std::variant<ProgressChanged, AskPositions, HostPositions>;
template <>
inline constexpr std::optional<Topic> topic_of<HangMessage> = Topic::hang;

}  // namespace iolaus
