// Fences among hosts. Their data moves and is held in pieces, so no proxy ever has to copy all of it at once.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/ranges.hpp"

namespace iolaus {

/// A piece and its address usually fit in one frame.
constexpr std::size_t fence_piece_size = 60 << 10;

/// One piece of the data of some of a fence's hosts or, on the way down, of all.
struct Fence {
    std::string name;
    RangeSet hosts;  ///< all that take part
    std::uint32_t arrived = 0;  ///< how many hosts the data is from
    HostId sender = 0;
    bool is_last = true;  ///< of this sender's pieces
    std::string data;  ///< It must stay last: FenceRelay finds it at the end of the encoded message.
    IOLAUS_FIELDS(name, hosts, arrived, sender, is_last, data)

    bool goes_down() const { return arrived == hosts.size(); }
};

class FenceGatherer {
public:
    struct Sum {
        std::uint32_t arrived = 0;
        /// There is at least one. Each sender's data is in one stretch.
        std::vector<std::string> pieces;
    };

    /// Returns the sum once all of the fence's hosts among `below` have arrived.
    std::optional<Sum> add(const Fence& piece, const RangeSet& below);

private:
    struct OpenFence {
        std::uint32_t arrived = 0;
        std::map<HostId, std::vector<std::string>> by_sender;
    };

    std::map<std::string, OpenFence> open_;
};

}  // namespace iolaus
