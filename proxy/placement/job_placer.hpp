// Placing one job on this host: gathers the facts that the pure functions need, and no more of them.
#pragma once

#include "proxy/local_job.hpp"
#include "proxy/placement/claims.hpp"
#include "proxy/placement/gpus.hpp"
#include "proxy/placement/oversubscription.hpp"

namespace iolaus::placement {

/// What a rank holds from the time it is placed until it ends.
struct RankResources {
    Load load;
    GpuShare gpus;
    std::vector<Fd> claims;
};

using HeldResources = std::map<const LocalRank*, RankResources>;

/// Fills in the job's placement, and adds its ranks to `holdings`. Throws Error.
PlacementReport place_job(LocalJob& job, const Host& host, HeldResources& held_resources);

}  // namespace iolaus::placement
