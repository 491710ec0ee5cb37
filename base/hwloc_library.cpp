#include "base/hwloc_library.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "base/error.hpp"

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
    // hwloc loads its plugins in topology_init, and only an environment variable can prevent that.
    const char* name = wants_gpus ? "HWLOC_PLUGINS_BLACKLIST" : "HWLOC_PLUGINS_PATH";
    const char* value = wants_gpus ? "hwloc_gl,hwloc_opencl,hwloc_pci,hwloc_xml_libxml" : "/dev/null";
    const bool is_ours = std::getenv(name) == nullptr && setenv(name, value, 0) == 0;
    hwloc_topology_t hwloc = nullptr;
    const int result = initialise(&hwloc);
    if (is_ours) unsetenv(name);
    if (result != 0) fail_errno("cannot start hwloc");
    return hwloc;
}

}  // namespace iolaus
