// The functions of elfutils that we use. The library is loaded on first need, as few jobs ever want a stack.
#pragma once

#include <elfutils/libdwfl.h>

namespace iolaus::insight {

class Libdw {
    static void* open_library();
    void* find(const char* name, bool is_required = true) const;
    void* library_ = open_library();

public:
#define IOLAUS_FUNCTION(member, name) \
    decltype(&(name)) member = reinterpret_cast<decltype(&(name))>(find(#name))
#define IOLAUS_DWFL(name) IOLAUS_FUNCTION(name, dwfl_##name)
    IOLAUS_DWFL(begin);
    IOLAUS_DWFL(end);
    IOLAUS_DWFL(errmsg);
    IOLAUS_DWFL(report_end);
    IOLAUS_DWFL(getmodules);
    IOLAUS_DWFL(linux_proc_report);
    IOLAUS_DWFL(linux_proc_attach);
    IOLAUS_DWFL(linux_proc_find_elf);
    IOLAUS_DWFL(getthread_frames);
    IOLAUS_DWFL(frame_pc);
    IOLAUS_DWFL(addrmodule);
    IOLAUS_DWFL(module_info);
    IOLAUS_DWFL(module_addrinfo);
    IOLAUS_DWFL(module_getsrc);
    IOLAUS_DWFL(lineinfo);
    IOLAUS_FUNCTION(begin_elf, elf_begin);
    IOLAUS_FUNCTION(control_elf, elf_cntl);
#undef IOLAUS_DWFL
#undef IOLAUS_FUNCTION

    using ReadRegister = int (*)(Dwfl_Frame*, unsigned, Dwarf_Word*);
    /// Null before elfutils 0.188.
    ReadRegister frame_reg = reinterpret_cast<ReadRegister>(find("dwfl_frame_reg", /*is_required=*/false));
};

/// Throws Error where libdw is not installed.
const Libdw& libdw();

}  // namespace iolaus::insight
