#include "proxy/preload/next_symbol.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstddef>

namespace iolaus::preload {
namespace {

const char* library_of(const void* address) {
    Dl_info info{};
    return dladdr(address, &info) != 0 ? info.dli_fname : nullptr;
}

/// Searches a loaded library and those that it needs.
void* find_below(const char* library, const char* name) {
    void* handle = library != nullptr ? dlopen(library, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (handle == nullptr) return nullptr;
    void* found = dlsym(handle, name);
    dlclose(handle);
    return in_same_library(found, reinterpret_cast<void*>(&find_next)) ? nullptr : found;
}

/// Returns null past the last. It returns one at a time, since dlopen inside the walk would take the loader's
/// locks out of order.
const char* loaded_library(std::size_t index) {
    struct Walk {
        std::size_t left;
        const char* found;
    } walk{index, nullptr};
    dl_iterate_phdr(
        [](dl_phdr_info* library, std::size_t /*size*/, void* data) {
            auto& state = *static_cast<Walk*>(data);
            if (state.left-- > 0) return 0;
            state.found = library->dlpi_name;
            return 1;
        },
        &walk);
    return walk.found;
}

}  // namespace

void* find_next(const char* name, const void* caller) {
    void* found = dlsym(RTLD_NEXT, name);
    // RTLD_NEXT misses what an interpreter loads with RTLD_LOCAL. After a tail call, `caller` can be wrong too.
    if (found == nullptr) found = find_below(library_of(caller), name);
    for (std::size_t index = 0; found == nullptr; ++index) {
        const char* library = loaded_library(index);
        if (library == nullptr) break;
        found = find_below(library, name);
    }
    // The address is kept, so its library must stay even if the plug-in that brought it goes.
    if (const char* home = library_of(found)) dlopen(home, RTLD_LAZY | RTLD_NOLOAD);
    dlerror();  // the program must not see our failed lookups
    return found;
}

bool in_same_library(const void* one, const void* other) {
    return library_of(one) == library_of(other);
}

}  // namespace iolaus::preload
