#include "proxy/placement/affinity.hpp"

#include <sched.h>
#include <unistd.h>

#include "base/error.hpp"
#include "proxy/placement/cgroup.hpp"

namespace iolaus::placement {

RangeSet inherited_mask() {
    constexpr std::size_t most_sets = 1024;
    std::vector<cpu_set_t> sets(1);
    const auto bytes = [&] { return sets.size() * sizeof(cpu_set_t); };
    while (sched_getaffinity(0, bytes(), sets.data()) != 0) {
        if (errno != EINVAL || sets.size() >= most_sets) fail_errno("cannot read the affinity mask");
        sets.resize(2 * sets.size());
    }
    RangeSet mask;
    for (std::uint32_t cpu = 0; cpu < sets.size() * CPU_SETSIZE; ++cpu) {
        if (CPU_ISSET_S(cpu, bytes(), sets.data())) mask.add(cpu);
    }
    return mask;
}

std::string source_of_mask(const RangeSet& mask) {
    if (static_cast<long>(mask.size()) >= sysconf(_SC_NPROCESSORS_ONLN)) return "";
    return cpuset_size() == mask.size() ? "cpuset" : "affinity mask";
}

}  // namespace iolaus::placement
