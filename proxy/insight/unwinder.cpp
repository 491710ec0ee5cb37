#include "proxy/insight/unwinder.hpp"

#include <cxxabi.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "proxy/insight/libdw.hpp"
#include "proxy/insight/proc_files.hpp"

namespace iolaus::insight {
namespace {

/// libdw's own search for separate debugging information may ask a server, and can take minutes.
int find_no_debuginfo(Dwfl_Module* /*module*/, void** /*data*/, const char* /*name*/, Dwarf_Addr /*base*/,
                      const char* /*file*/, const char* /*link*/, GElf_Word /*checksum*/, char** /*found*/) {
    return -1;
}

/// Opens a file as the process sees it: it may be in a container, or its program may have been rebuilt.
int find_mapped_file(Dwfl_Module* module, void** data, const char* name, Dwarf_Addr base, char** file,
                     Elf** elf) {
    if (name[0] == '/' && *data != nullptr) {
        const pid_t pid = *static_cast<const pid_t*>(*data);
        const std::string path = read_program_path(pid) == name ? fmt::format("/proc/{}/exe", pid)
                                                                : fmt::format("/proc/{}/root{}", pid, name);
        struct stat status {};
        // Opening a device can have side effects.
        const bool is_file = stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
        const Fd fd(is_file ? open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1);
        *elf = fd ? libdw().begin_elf(fd.get(), ELF_C_READ_MMAP_PRIVATE, nullptr) : nullptr;
        if (*elf != nullptr) {
            // The mapping is enough. A descriptor for each library of each rank could use up the proxy's.
            libdw().control_elf(*elf, ELF_C_FDDONE);
            return -1;
        }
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

// DWARF's numbers for the stack pointer, and for the registers that a call preserves.
#ifdef __aarch64__
constexpr unsigned stack_pointer_register = 31;
constexpr std::array preserved_registers = {19U, 20U, 21U, 22U, 23U, 24U, 25U, 26U, 27U, 28U};
#else
constexpr unsigned stack_pointer_register = 7;
constexpr std::array preserved_registers = {3U, 6U, 12U, 13U, 14U, 15U};
#endif

std::uint64_t read_register(Dwfl_Frame* frame, unsigned number) {
    Dwarf_Word value = 0;
    return libdw().frame_reg != nullptr && libdw().frame_reg(frame, number, &value) == 0 ? value : 0;
}

int collect_frame(Dwfl_Frame* frame, void* list) {
    constexpr std::size_t deepest = 256;  // a damaged stack may have no end
    constexpr std::uint64_t hash_multiplier = 0x100000001b3;
    Backtrace& backtrace = *static_cast<Backtrace*>(list);
    UnwoundFrame found;
    if (!libdw().frame_pc(frame, &found.address, &found.is_activation)) return DWARF_CB_ABORT;
    found.stack_pointer = read_register(frame, stack_pointer_register);
    for (const unsigned number : preserved_registers)
        found.saved_registers = found.saved_registers * hash_multiplier + read_register(frame, number);
    backtrace.push_back(std::move(found));
    return backtrace.size() < deepest ? DWARF_CB_OK : DWARF_CB_ABORT;
}

std::string readable_symbol(std::string_view symbol) {
    std::string name(symbol.substr(0, symbol.find('@')));
    if (!name.starts_with("_Z")) return name;
    const std::unique_ptr<char, void (*)(void*)> demangled(
        abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
    return demangled ? demangled.get() : name;
}

}  // namespace

Unwinder::Unwinder(Use use) : use_(use) {
    libdw();
}

std::shared_ptr<Dwfl> Unwinder::open_session(pid_t process) {
    auto& [pid, kept] = *sessions_.try_emplace(process).first;
    if (kept) return kept;
    std::shared_ptr<Dwfl> session(libdw().begin(&file_finders), libdw().end);
    check_libdw(session ? libdw().linux_proc_report(session.get(), process) : -1);
    check_libdw(libdw().report_end(session.get(), nullptr, nullptr));
    libdw().getmodules(session.get(), attach_pid, const_cast<pid_t*>(&pid), 0);
    check_libdw(libdw().linux_proc_attach(session.get(), process, /*assume_ptrace_stopped=*/true));
    if (use_ == Use::sampling) kept = session;
    return session;
}

std::vector<Backtrace> Unwinder::unwind(pid_t process, const std::vector<pid_t>& threads) {
    const std::shared_ptr<Dwfl> session = open_session(process);
    std::vector<Backtrace> backtraces;
    for (const pid_t thread : threads) {
        Backtrace& backtrace = backtraces.emplace_back();
        // Unwinding often ends in an error even on an intact stack, so the frames that it found are the result.
        libdw().getthread_frames(session.get(), thread, collect_frame, &backtrace);
        // A return address lies after its call, and so perhaps on the next line.
        for (UnwoundFrame& frame : backtrace)
            frame.code = locate(session, frame.address - (frame.is_activation ? 0 : 1));
    }
    return backtraces;
}

std::vector<Frame> Unwinder::name(const Backtrace& backtrace) {
    std::vector<Frame> frames;
    frames.reserve(backtrace.size());
    for (const UnwoundFrame& frame : backtrace) frames.push_back(name(frame.code));
    return frames;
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
    // An MPI library's lines are slow to load, and of no use to the reader.
    if (use_ == Use::sampling || is_mpi_call(frame)) return frame;

    int number = 0;
    Dwfl_Line* line = libdw().module_getsrc(module.handle, mapped);
    const char* file =
        line != nullptr ? libdw().lineinfo(line, nullptr, &number, nullptr, nullptr, nullptr) : nullptr;
    if (file != nullptr) frame.source = fmt::format("{}:{}", file_name_of(file), number);
    return frame;
}

}  // namespace iolaus::insight
