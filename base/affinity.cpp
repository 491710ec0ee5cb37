#include "base/affinity.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <bit>

namespace iolaus {

RangeSet affinity_of(pid_t thread) {
    constexpr std::uint32_t max_cpus = 8192;  // Linux cannot be built for more.
    constexpr std::uint32_t word_bits = 64;
    std::array<std::uint64_t, max_cpus / word_bits> mask;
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

}  // namespace iolaus
