// Finds the function that one of our hooks replaces.
#pragma once

#include <link.h>

#include <atomic>
#include <optional>

/// Marks a function that takes the place of another library's.
#define IOLAUS_HOOK extern "C" __attribute__((visibility("default")))

namespace iolaus::preload {

/// What `name` would mean to the code at `caller` without this library, or null.
void* find_next(const char* name, const void* caller);
bool in_same_library(const void* one, const void* other);
bool is_our_hook(const void* address);
/// Returns nothing past the last. It returns one at a time, since dlopen inside the loader's own walk would
/// take its locks out of order.
std::optional<dl_phdr_info> loaded_object(std::size_t index);

/// Looks up on first use, as MPI may be loaded long after us.
template <typename Function>
class NextSymbol {
public:
    explicit constexpr NextSymbol(const char* name) : name_(name) {}

    Function* get(const void* caller) {
        Function* function = known_.load(std::memory_order_acquire);
        if (function == nullptr) [[unlikely]] {
            function = reinterpret_cast<Function*>(find_next(name_, caller));
            known_.store(function, std::memory_order_release);
        }
        return function;
    }

private:
    const char* name_;
    std::atomic<Function*> known_ = nullptr;
};

}  // namespace iolaus::preload
