// Places one job on this host. It reads only what the job's options need, and does not use the event loop.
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

/// Fills in the job's placement, and adds its ranks to `held_resources`. Throws Error.
PlacementReport place_job(LocalJob& job, const Host& host, HeldResources& held_resources);

}  // namespace iolaus::placement
