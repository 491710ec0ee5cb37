// The PMI commands that a client may use once it has identified itself.
#pragma once

#include "pmi/reply.hpp"
#include "pmi/world.hpp"

namespace iolaus::pmi {

struct PmiCall {
    PmiWorld& world;
    RankId rank;
    const Message& request;
    const Reply& reply;

    std::string text(std::string_view name) const { return request.find(name).value_or(""); }
};

struct PmiCommand {
    std::string_view name;
    std::string_view reply_name;
    void (*serve)(const PmiCall&);
    std::string_view required = {};  ///< fields that must be there, separated by spaces
};

/// Returns null if the dialect has no such command.
const PmiCommand* find_command(const Message& request);

}  // namespace iolaus::pmi
