// Fences among hosts. Data is gathered hop by hop, so a fence costs each link one message each way.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/ranges.hpp"

namespace iolaus {

/// The data of some of a fence's hosts or, on the way down, of all.
struct Fence {
    std::string name;
    RangeSet hosts;  ///< all that take part
    std::uint32_t arrived = 0;
    std::string data;
    IOLAUS_FIELDS(name, hosts, arrived, data)
};

class FenceGatherer {
public:
    /// Returns the sum of the parts once all of the fence's hosts among `below` have arrived.
    std::optional<Fence> add(Fence part, const RangeSet& below);

private:
    std::map<std::string, Fence> open_;
};

}  // namespace iolaus
