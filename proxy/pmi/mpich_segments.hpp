// The shared memory that MPICH 5 names after its store, and removes only in MPI_Finalize.
#pragma once

#include <list>
#include <string_view>

#include "base/files.hpp"

namespace iolaus {

/// Removes the store's segments when it is destroyed, and has a later job remove them if the proxy is killed.
class MpichSegments {
public:
    MpichSegments(ScratchDirectory& scratch, std::string_view store_name);

private:
    std::list<OwnedSegments> segments_;
};

void remove_mpich_segments(std::string_view store_name);

}  // namespace iolaus
