#include "proxy/local_job.hpp"

#include <algorithm>

namespace iolaus {

LocalRank* LocalJob::find(RankId id) {
    const auto found =
        std::partition_point(ranks.begin(), ranks.end(), [&](const LocalRank& rank) { return rank.id < id; });
    return found != ranks.end() && found->id == id ? &*found : nullptr;
}

}  // namespace iolaus
