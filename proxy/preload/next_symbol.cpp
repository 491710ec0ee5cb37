#include "proxy/preload/next_symbol.hpp"

#include <cstddef>

#include "proxy/preload/old_glibc.hpp"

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
    return is_our_hook(found) ? nullptr : found;
}

}  // namespace

std::optional<dl_phdr_info> loaded_object(std::size_t index) {
    struct Walk {
        std::size_t left;
        std::optional<dl_phdr_info> found;
    } walk{index, std::nullopt};
    dl_iterate_phdr(
        [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
            auto& state = *static_cast<Walk*>(data);
            if (state.left-- > 0) return 0;
            state.found = *object;
            return 1;
        },
        &walk);
    return walk.found;
}

void* find_next(const char* name, const void* caller) {
    void* found = dlsym(RTLD_NEXT, name);
    // RTLD_NEXT misses what an interpreter loads with RTLD_LOCAL. After a tail call, `caller` can be wrong too.
    if (found == nullptr) found = find_below(library_of(caller), name);
    for (std::size_t index = 0; found == nullptr; ++index) {
        const auto object = loaded_object(index);
        if (!object) break;
        found = find_below(object->dlpi_name, name);
    }
    // We keep the address, so pin its library, in case the plug-in that loaded it is unloaded.
    if (const char* home = library_of(found)) dlopen(home, RTLD_LAZY | RTLD_NOLOAD);
    dlerror();  // the program must not see our failed lookups
    return found;
}

bool is_our_hook(const void* address) {
    return in_same_library(address, reinterpret_cast<void*>(&find_next));
}

bool in_same_library(const void* one, const void* other) {
    return library_of(one) == library_of(other);
}

}  // namespace iolaus::preload
