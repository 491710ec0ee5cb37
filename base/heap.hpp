// malloc settings for our programs, and the message when it fails.
#pragma once

#include <malloc.h>

#include <new>

namespace iolaus {

/// Buffers of about a megabyte are allocated and freed all the time. By default malloc returns their pages to
/// the kernel each time, and faulting them in again costs more than all the copying.
inline void keep_freed_memory() {
    // If these calls fail, forwarding is merely slower.
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_ARENA_MAX, 1);  // a second arena would reserve 128 MiB of address space
    mallopt(M_TRIM_THRESHOLD, 4 << 20);
}

/// Messages quote an exception's text, and that of std::bad_alloc tells a user nothing.
inline void explain_failed_allocations() {
    struct OutOfMemory : std::bad_alloc {
        const char* what() const noexcept override { return "out of memory; is ulimit -v too low?"; }
    };
    std::set_new_handler([] { throw OutOfMemory(); });
}

}  // namespace iolaus
