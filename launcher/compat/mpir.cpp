// This is a file of its own so that it alone is always compiled with the debugging information that MPIR needs.
#include "launcher/compat/mpir.hpp"

// NOLINTBEGIN(readability-identifier-naming,cppcoreguidelines-avoid-non-const-global-variables)
extern "C" {

[[gnu::used]] MPIR_PROCDESC* MPIR_proctable = nullptr;
[[gnu::used]] int MPIR_proctable_size = 0;
[[gnu::used]] volatile int MPIR_debug_state = 0;
[[gnu::used]] volatile int MPIR_being_debugged = 0;
[[gnu::used]] char* MPIR_debug_abort_string = nullptr;
// Debuggers only test whether these two symbols exist.
[[gnu::used]] int MPIR_i_am_starter = 1;
[[gnu::used]] int MPIR_partial_attach_ok = 1;

[[gnu::used, gnu::noinline]] void MPIR_Breakpoint() {
    asm volatile("" ::: "memory");  // keeps the call, and the stores before it
}
}
// NOLINTEND(readability-identifier-naming,cppcoreguidelines-avoid-non-const-global-variables)
