// MPI_Comm_spawn, as either dialect words it.
#pragma once

#include <map>

#include "pmi/message.hpp"

namespace iolaus::pmi {

using Pairs = std::map<std::string, std::string>;

struct SpawnOrder {
    struct App {
        std::vector<std::string> arguments;  ///< from the program on
        std::uint32_t ranks = 0;
        Pairs info;
    };
    std::vector<App> commands;
    Pairs initial_keys;
};

/// Nothing where a command lacks its program, its ranks, or an entry that it announces.
std::optional<SpawnOrder> parse_spawn(const Message& request);

}  // namespace iolaus::pmi
