// What the simulation must show. Each prints its findings, and returns whether all was well.
#pragma once

#include "tests/simulation/scenario.hpp"

namespace iolaus::simulation {

/// Runs 100 ranks on each host.
bool check_targets(std::uint32_t hosts, const Costs& costs);
/// Prints the times and sizes of a job with an AddressExchange, as NAME=NUMBER words.
void measure_exchange(const Scenario& scenario);
/// Each seed chooses a tree, a program and a fault.
bool check_faults(std::uint32_t first_seed, std::uint32_t seeds);

/// What is wrong with the way that the job ended; empty if nothing is.
std::string judge(const Scenario& scenario, const Result& result);

inline double seconds(Duration duration) {
    return std::chrono::duration<double>(duration).count();
}

}  // namespace iolaus::simulation
