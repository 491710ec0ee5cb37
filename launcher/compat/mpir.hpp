// The MPIR process acquisition interface. A debugger stops in MPIR_Breakpoint(), or attaches later,
// and reads the table of ranks out of our memory. The names and types are the MPI Forum's.
#pragma once

// NOLINTBEGIN(readability-identifier-naming,cppcoreguidelines-avoid-non-const-global-variables)
extern "C" {

struct MPIR_PROCDESC {
    const char* host_name;
    const char* executable_name;
    int pid;
};

extern MPIR_PROCDESC* MPIR_proctable;
extern int MPIR_proctable_size;
extern volatile int MPIR_debug_state;

void MPIR_Breakpoint();
}
// NOLINTEND(readability-identifier-naming,cppcoreguidelines-avoid-non-const-global-variables)
