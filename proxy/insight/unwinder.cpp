#include "proxy/insight/unwinder.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <cstdlib>

#include "base/error.hpp"
#include "proxy/insight/proc_files.hpp"

namespace iolaus::insight {
namespace {

void* open_libdw() {
    void* library = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) fail("stacks need elfutils' libdw on this host: {}", dlerror());
    return library;
}

void* find_in_libdw(void* library, const char* name) {
    void* function = dlsym(library, name);
    if (function == nullptr) fail("this host's libdw is too old: it has no {}", name);
    return function;
}

/// libdw's own search for separate debugging information may ask a server, and can take minutes.
int find_no_debuginfo(Dwfl_Module* /*module*/, void** /*data*/, const char* /*name*/, Dwarf_Addr /*base*/,
                      const char* /*file*/, const char* /*link*/, GElf_Word /*checksum*/, char** /*found*/) {
    return -1;
}

#define IOLAUS_DWFL(name)         \
    decltype(&dwfl_##name) name = \
        reinterpret_cast<decltype(&dwfl_##name)>(find_in_libdw(library, "dwfl_" #name))

struct Libdw {
    void* library = open_libdw();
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
};

#undef IOLAUS_DWFL

const Libdw& libdw() {
    static const Libdw loaded;
    return loaded;
}

/// Opens a file as the process sees it: it may be in a container, or its program may have been rebuilt.
int find_mapped_file(Dwfl_Module* module, void** data, const char* name, Dwarf_Addr base, char** file,
                     Elf** elf) {
    if (name[0] == '/' && *data != nullptr) {
        const pid_t pid = *static_cast<const pid_t*>(*data);
        const std::string path = read_program_path(pid) == name ? fmt::format("/proc/{}/exe", pid)
                                                                : fmt::format("/proc/{}/root{}", pid, name);
        struct stat status {};
        // A device is not to be opened.
        const bool is_file = stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
        if (const int fd = is_file ? open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1; fd >= 0) return fd;
    }
    return libdw().linux_proc_find_elf(module, data, name, base, file, elf);
}

int attach_pid(Dwfl_Module* /*module*/, void** data, const char* /*name*/, Dwarf_Addr /*base*/, void* pid) {
    *data = pid;
    return DWARF_CB_OK;
}

constexpr Dwfl_Callbacks file_finders = {.find_elf = find_mapped_file, .find_debuginfo = find_no_debuginfo};

/// libdw gives an errno value, or -1 for an error of its own.
void check_libdw(int result) {
    if (result != 0) fail("cannot be unwound: {}", result > 0 ? error_text(result) : libdw().errmsg(-1));
}

int collect_address(Dwfl_Frame* frame, void* list) {
    constexpr std::size_t deepest = 256;  // a damaged stack may have no end
    auto& addresses = *static_cast<std::vector<Dwarf_Addr>*>(list);
    Dwarf_Addr address = 0;
    bool is_executing = false;
    if (!libdw().frame_pc(frame, &address, &is_executing)) return DWARF_CB_ABORT;
    addresses.push_back(is_executing ? address : address - 1);  // a return address lies after its call
    return addresses.size() < deepest ? DWARF_CB_OK : DWARF_CB_ABORT;
}

std::string readable_symbol(std::string_view symbol) {
    std::string name(symbol.substr(0, symbol.find('@')));
    if (!name.starts_with("_Z")) return name;
    const std::unique_ptr<char, void (*)(void*)> demangled(
        abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
    return demangled ? demangled.get() : name;
}

}  // namespace

Unwinder::Unwinder() {
    libdw();
}

std::vector<Backtrace> Unwinder::unwind(pid_t process, const std::vector<pid_t>& threads) {
    const std::shared_ptr<Dwfl> session(libdw().begin(&file_finders), libdw().end);
    check_libdw(session ? libdw().linux_proc_report(session.get(), process) : -1);
    check_libdw(libdw().report_end(session.get(), nullptr, nullptr));
    libdw().getmodules(session.get(), attach_pid, &pids_.emplace_back(process), 0);
    check_libdw(libdw().linux_proc_attach(session.get(), process, /*assume_ptrace_stopped=*/true));
    std::vector<Backtrace> backtraces;
    for (const pid_t thread : threads) {
        std::vector<Dwarf_Addr> addresses;
        // Many a sound stack ends in an error, so the frames that were found are the result.
        libdw().getthread_frames(session.get(), thread, collect_address, &addresses);
        Backtrace& backtrace = backtraces.emplace_back();
        for (const Dwarf_Addr address : addresses) backtrace.push_back(locate(session, address));
    }
    return backtraces;
}

CodeAddress Unwinder::locate(const std::shared_ptr<Dwfl>& session, std::uint64_t address) {
    Dwfl_Module* handle = libdw().addrmodule(session.get(), address);
    if (handle == nullptr) return {.path = "unknown code"};
    Dwarf_Addr start = 0;
    std::string path =
        libdw().module_info(handle, nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr);
    if (path.starts_with("[vdso")) path = "[vdso]";  // libdw adds the pid
    modules_.try_emplace(path, Module{.session = session, .handle = handle, .start = start});
    return {.path = std::move(path), .offset = address - start};
}

const Frame& Unwinder::name(const CodeAddress& address) {
    Module& module = modules_[address.path];
    const auto [entry, is_new] = module.frames.try_emplace(address.offset);
    Frame& frame = entry->second;
    if (!is_new) return frame;
    frame = {.module = std::string(file_name_of(address.path)), .offset = address.offset};
    if (module.handle == nullptr) return frame;

    const Dwarf_Addr mapped = module.start + address.offset;
    GElf_Off within = 0;
    GElf_Sym symbol{};
    const char* function =
        libdw().module_addrinfo(module.handle, mapped, &within, &symbol, nullptr, nullptr, nullptr);
    if (function != nullptr && within < symbol.st_size) frame.function = readable_symbol(function);
    if (is_mpi_call(frame)) return frame;  // its lines are never shown, and are many to load

    int number = 0;
    Dwfl_Line* line = libdw().module_getsrc(module.handle, mapped);
    const char* file =
        line != nullptr ? libdw().lineinfo(line, nullptr, &number, nullptr, nullptr, nullptr) : nullptr;
    if (file != nullptr) frame.source = fmt::format("{}:{}", file_name_of(file), number);
    return frame;
}

}  // namespace iolaus::insight
