// Publishing and looking up names, which mpiexec keeps.
#pragma once

#include <chrono>

#include "tree/envelope.hpp"

namespace iolaus {

/// From a proxy to mpiexec.
struct NameRequest {
    enum class Action : std::uint8_t { publish, lookup, unpublish };

    Action action = Action::lookup;
    std::string name;
    std::string value;
    bool read_once = false;
    std::chrono::microseconds timeout{};  ///< how long a lookup waits for the name
    std::uint64_t request_id = 0;
    IOLAUS_FIELDS(action, name, value, read_once, timeout, request_id)
};

struct NameReply {
    std::uint64_t request_id = 0;
    std::optional<std::string> value;  ///< nothing on failure; empty where an action other than lookup worked
    IOLAUS_FIELDS(request_id, value)
};

using NameMessage = std::variant<NameRequest, NameReply>;
template <>
inline constexpr std::optional<Topic> topic_of<NameMessage> = Topic::names;

}  // namespace iolaus
