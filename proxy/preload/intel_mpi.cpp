#include "proxy/preload/intel_mpi.hpp"

#include <cstdlib>
#include <cstring>

#include "proxy/preload/next_symbol.hpp"

namespace iolaus::preload {
namespace {

bool is_intel_mpi() {
    // The standard allows this call before MPI_Init. No ABI lets the text exceed 8,192 bytes.
    auto* get_version = reinterpret_cast<int (*)(char*, int*)>(find_next("PMPI_Get_library_version", nullptr));
    std::array<char, 8192 + 1> version{};
    int length = 0;
    return get_version != nullptr && get_version(version.data(), &length) == 0 &&
           std::strstr(version.data(), "Intel(R) MPI") == version.data();
}

}  // namespace

IntelYieldSetting::IntelYieldSetting() {
    for (const char* name : intel_wait_switches) {
        if (std::getenv(name) != nullptr) return;
    }
    if (!is_intel_mpi()) return;
    for (const auto& [name, value] : intel_yield_variables) {
        if (std::getenv(name) == nullptr && setenv(name, value, 0) == 0) added_[count_++] = name;
    }
}

IntelYieldSetting::~IntelYieldSetting() {
    while (count_ > 0) unsetenv(added_[--count_]);
}

}  // namespace iolaus::preload
