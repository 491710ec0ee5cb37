#include "proxy/insight/libdw.hpp"

#include <dlfcn.h>

#include "base/error.hpp"

namespace iolaus::insight {

void* Libdw::open_library() {
    void* library = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) fail("stacks need elfutils' libdw on this host: {}", dlerror());
    return library;
}

void* Libdw::find(const char* name, bool is_required) const {
    void* function = dlsym(library_, name);
    if (function == nullptr && is_required) fail("this host's libdw is too old: it has no {}", name);
    return function;
}

const Libdw& libdw() {
    static const Libdw loaded;
    return loaded;
}

}  // namespace iolaus::insight
