// hwloc, loaded on first need: linking it, and the libraries that it brings, would slow every launch.
#pragma once

#include <hwloc.h>

namespace iolaus {

/// Throws Error where the library or the function is missing.
void* hwloc_symbol(const char* name);

/// Throws Error. hwloc's plugins load whole GPU runtimes, and one of them connects to X displays. So none is
/// loaded, except that `wants_gpus` allows those that find GPUs.
hwloc_topology_t start_hwloc(bool wants_gpus);

}  // namespace iolaus

/// IOLAUS_HWLOC(topology_load)(topology) calls hwloc_topology_load.
#define IOLAUS_HWLOC(name)                                                   \
    [] {                                                                     \
        static void* const address = ::iolaus::hwloc_symbol("hwloc_" #name); \
        return reinterpret_cast<decltype(&hwloc_##name)>(address);           \
    }()
