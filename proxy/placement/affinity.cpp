#include "proxy/placement/affinity.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "proxy/placement/cgroup.hpp"

namespace iolaus::placement {

RangeSet inherited_mask() {
    RangeSet mask = affinity_of(0);
    if (mask.empty()) fail_errno("cannot read the affinity mask");
    return mask;
}

std::string source_of_mask(const RangeSet& mask) {
    if (static_cast<long>(mask.size()) >= sysconf(_SC_NPROCESSORS_ONLN)) return "";
    return Cgroups::of_this_process().cpuset_size() == mask.size() ? "cpuset" : "affinity mask";
}

}  // namespace iolaus::placement
