// The info keys map_by, bind_to and rank_by of MPI_Comm_spawn, which take the values of the options of those
// names.
#pragma once

#include "launcher/hosts/slots.hpp"
#include "launcher/options/options.hpp"

namespace iolaus::planning {

class SpawnPlacement {
public:
    /// The keys hold for the whole job, as in Open MPI, so the first command that has one decides.
    /// Where there is none, the launch's options apply. Throws Error.
    SpawnPlacement(const SpawnRequest& request, const Options& options);

    const PlacementRequest& request() const { return placement_; }
    RankNumbering numbering() const { return hosts_.numbering; }
    /// Applies `node`, `ppr:N:OBJECT` and NOLOCAL to the slots. Throws Error.
    Slots rearrange(Slots slots) const;
    /// `ppr` gives each host its share of the new ranks, whatever runs there already.
    HostLoads loads_to_count(const HostLoads& loads) const {
        return has_ppr() ? HostLoads(loads.size()) : loads;
    }

private:
    bool has_ppr() const { return hosts_.ranks_per_host || !hosts_.ppr_object.empty(); }

    PlacementRequest placement_;
    HostRequest hosts_;
};

}  // namespace iolaus::planning
