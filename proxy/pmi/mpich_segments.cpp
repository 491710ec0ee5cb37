#include "proxy/pmi/mpich_segments.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cstdint>

#include "base/files.hpp"

namespace iolaus {
namespace {

/// The 32-bit FNV-1a hash.
std::uint32_t mpich_world_id(std::string_view store_name) {
    std::uint32_t hash = 2166136261U;
    for (const char letter : store_name) hash = (hash ^ static_cast<unsigned char>(letter)) * 16777619U;
    return hash;
}

}  // namespace

void remove_mpich_segments(std::string_view store_name) {
    const std::uint32_t world = mpich_world_id(store_name);
    const std::string messages = fmt::format("mpich_shm_{:x}_", world);
    const std::string channels = fmt::format("mpich_vci_{:x}_", world);
    for (const std::string& name : list_directory("/dev/shm")) {
        // It fails only where the segment has just gone, or is another user's.
        if (name.starts_with(messages) || name.starts_with(channels)) shm_unlink(('/' + name).c_str());
    }
}

}  // namespace iolaus
