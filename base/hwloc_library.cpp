#include "base/hwloc_library.hpp"

#include <dlfcn.h>

#include "base/error.hpp"
#include "base/temporary_variable.hpp"

namespace iolaus {
namespace {

/// All versions of hwloc 2 have this soname. The library stays loaded, since its plugins may not survive
/// unloading.
void* open_hwloc() {
    for (const char* path : {"libhwloc.so.15", IOLAUS_HWLOC_DIR "/libhwloc.so.15"}) {
        if (void* library = dlopen(path, RTLD_NOW | RTLD_GLOBAL)) return library;
    }
    fail("cannot load hwloc 2: {}", dlerror());
}

}  // namespace

void* hwloc_symbol(const char* name) {
    static void* const library = open_hwloc();
    void* address = dlsym(library, name);
    if (address == nullptr) fail("this host's hwloc is too old: it lacks {}", name);
    return address;
}

hwloc_topology_t start_hwloc(bool wants_gpus) {
    const auto initialise = IOLAUS_HWLOC(topology_init);
    // hwloc has no call that keeps plugins out, and reads these variables only while it initialises.
    const TemporaryVariable plugins(
        wants_gpus ? "HWLOC_PLUGINS_BLACKLIST=hwloc_gl,hwloc_opencl,hwloc_pci,hwloc_xml_libxml"
                   : "HWLOC_PLUGINS_PATH=/dev/null");
    hwloc_topology_t hwloc = nullptr;
    if (initialise(&hwloc) != 0) fail_errno("cannot start hwloc");
    return hwloc;
}

}  // namespace iolaus
