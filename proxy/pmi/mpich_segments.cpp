#include "proxy/pmi/mpich_segments.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <vector>

namespace iolaus {
namespace {

/// The 32-bit FNV-1a hash.
std::uint32_t mpich_world_id(std::string_view store_name) {
    std::uint32_t hash = 2166136261U;
    for (const char letter : store_name) hash = (hash ^ static_cast<unsigned char>(letter)) * 16777619U;
    return hash;
}

std::vector<std::string> mpich_segment_prefixes(std::string_view store_name) {
    std::vector<std::string> prefixes;
    // MPICH 5.0 hashes the store's name. Later versions first append how often MPI has been initialised.
    for (const std::string& hashed : {std::string(store_name), fmt::format("{}-1", store_name)}) {
        for (const char* kind : {"shm", "vci"})
            prefixes.push_back(fmt::format("mpich_{}_{:x}_", kind, mpich_world_id(hashed)));
    }
    return prefixes;
}

}  // namespace

MpichSegments::MpichSegments(ScratchDirectory& scratch, std::string_view store_name) {
    for (const std::string& prefix : mpich_segment_prefixes(store_name))
        segments_.emplace_back(scratch, prefix);
}

void remove_mpich_segments(std::string_view store_name) {
    for (const std::string& prefix : mpich_segment_prefixes(store_name)) remove_segments(prefix);
}

}  // namespace iolaus
