// What -profile reports.
#pragma once

#include "tree/envelope.hpp"

namespace iolaus {

/// From each host to mpiexec, as each job ends.
struct PmiCallCount {
    std::uint64_t calls = 0;
    IOLAUS_FIELDS(calls)
};

using PmiMessage = std::variant<PmiCallCount>;
template <>
inline constexpr std::optional<Topic> topic_of<PmiMessage> = Topic::pmi;

}  // namespace iolaus
