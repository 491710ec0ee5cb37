// How long things take in the simulation.
#pragma once

#include <chrono>

namespace iolaus::simulation {

using namespace std::chrono_literals;

/// It is finer than the product's Duration, so that a few bytes can have a cost.
using Duration = std::chrono::nanoseconds;

/// The product's code takes no virtual time; these stand for it. docs/simulation.md says where they come from.
struct Costs {
    Duration latency = 100us;
    Duration login_wait = 300ms;  ///< from starting ssh, srun or a TM task until the proxy starts
    // CPU time.
    Duration login{};  ///< only where hosts share a machine; elsewhere it is part of the wait
    Duration proxy = 3777us;  ///< to start, check a job and end
    Duration spawn = 305us;  ///< a proxy's share of one child
    Duration rank = 1257us;  ///< half as it starts, and half as it ends
    Duration message = 3711ns;  ///< to receive one and act on it
    Duration connection = 188us;  ///< to accept a TCP connection, authenticate it and close it
    Duration request = 9790ns;  ///< a proxy's, to serve one PMI request
    Duration reply = 7808ns;  ///< a rank's, to make one request of an address exchange and read the reply
    Duration kib = 199ns;  ///< to read or write 1,024 bytes
    Duration stored_kib = 3056ns;  ///< to store 1,024 bytes of a fence's data as keys
};

inline Duration for_bytes(Duration cost_of_kib, std::size_t bytes) {
    return cost_of_kib * static_cast<std::int64_t>(bytes) / 1024;
}

}  // namespace iolaus::simulation
