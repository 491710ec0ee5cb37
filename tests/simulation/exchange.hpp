// Jobs in which every rank exchanges addresses as a real MPI library does.
#pragma once

#include <string_view>

#include "tests/simulation/scenario.hpp"

namespace iolaus::simulation {

struct ExchangeJob {
    std::string library;  ///< mpich4, mpich5 or ompi
    std::string launcher = "ssh";
    std::uint32_t hosts = 0;
    std::uint32_t ranks_per_host = 0;
    std::uint32_t fanout = 0;
    /// One process cannot hold every host's copy of a large job's keys. So only the hosts on the longest path
    /// through the tree run all their ranks and keep the data that comes down. On each other host, one rank
    /// puts the keys of all.
    bool is_sampled = false;
};

/// Throws Error for an unknown library.
Scenario exchange_scenario(const ExchangeJob& job);

}  // namespace iolaus::simulation
