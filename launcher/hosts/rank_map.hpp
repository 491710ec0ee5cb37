// Rank orders that the user spells out: Hydra's -rankmap and Open MPI's rank file.
#pragma once

#include <map>

#include "base/ranges.hpp"
#include "launcher/hosts/host_list.hpp"
#include "launcher/hosts/slots.hpp"

namespace iolaus::planning {

/// `2,0,(1,2,4),[0,1]x8`. The result's hosts are positions in a list of `hosts` entries, and it
/// has at most `max_runs` runs. Throws Error.
std::vector<SlotRun> parse_rank_map(std::string_view text, std::size_t hosts);

struct RankFile {
    HostList hosts;  ///< in rank order, with a slot for each rank
    std::map<RankId, std::string> cores;  ///< the slot= lists
};

/// Lines such as `rank 0=node1 slot=1:0-2`, for at most `max_hosts` ranks. The host `+n2` is the
/// third of `listed`. Throws Error.
RankFile parse_rank_file(std::string_view bytes, std::string_view path, const std::vector<std::string>& listed);

}  // namespace iolaus::planning
