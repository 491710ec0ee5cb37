#include "proxy/placement/affinity.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <bit>

#include "base/error.hpp"
#include "proxy/placement/cgroup.hpp"

namespace iolaus::placement {

RangeSet affinity_of(pid_t thread) {
    constexpr std::uint32_t most_cpus = 8192;  // that Linux can be built for
    constexpr std::uint32_t word_bits = 64;
    std::array<std::uint64_t, most_cpus / word_bits> mask;
    // Unlike glibc's wrapper, the system call says how much of the mask it filled.
    const long bytes = syscall(SYS_sched_getaffinity, thread, sizeof mask, mask.data());
    const std::size_t words = bytes < 0 ? 0 : static_cast<std::size_t>(bytes) / sizeof mask[0];
    RangeSet cpus;
    for (std::uint32_t word = 0; word < words; ++word) {
        for (std::uint64_t bits = mask[word]; bits != 0; bits &= bits - 1) {
            cpus.add(word * word_bits + static_cast<std::uint32_t>(std::countr_zero(bits)));
        }
    }
    return cpus;
}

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
