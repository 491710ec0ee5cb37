// The file system. It holds only the programs, /dev/null, Kernel::text_files and what we read of /proc.
#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "tests/simulation/os/libc.hpp"

namespace iolaus::simulation {
namespace {

std::string stat_text(const Process& process) {
    constexpr int pf_exiting = 0x4;
    const char state = process.state == Process::State::zombie    ? 'Z'
                       : process.state == Process::State::stopped ? 'T'
                       : process.is_stuck                         ? 'D'
                                                                  : 'S';
    std::string text = fmt::format("{} ({}) {} {} {} 0 0 0 {}", process.pid, process.name, state,
                                   process.parent != nullptr ? process.parent->pid : 1, process.group,
                                   process.is_alive() ? 0 : pf_exiting);
    for (int field = 10; field <= 52; ++field) text += " 0";
    return text;
}

std::optional<std::string> text_at(std::string_view path) {
    if (const auto file = kernel().text_files.find(path); file != kernel().text_files.end())
        return file->second;
    const auto parts = split(path, '/');
    if (parts.size() != 4 || parts[1] != "proc") return std::nullopt;
    const Process* process = process_at(parse_number<pid_t>(parts[2]).value_or(-1));
    if (process != nullptr && parts[3] == "stat") return stat_text(*process);
    if (process == nullptr || parts[3] != "status") return std::nullopt;
    return fmt::format("\nSigBlk:\t{:x}\nSigIgn:\t{:x}\nSigCgt:\t{:x}\n", process->blocked, process->ignored,
                       process->caught);
}

}  // namespace

extern "C" {

int open(const char* path, int /*flags*/, ...) {
    if (current_process() == nullptr) return failure(ENOENT);
    if (std::string_view(path) == "/dev/null") return open_descriptor(kernel().null);
    const Charging nobody(nullptr);
    std::optional<std::string> text = text_at(path);
    return text ? open_descriptor(std::make_shared<TextFile>(std::move(*text))) : failure(ENOENT);
}

int stat(const char* path, struct stat* status) noexcept {
    if (current_process() == nullptr) return failure(ENOENT);
    const bool is_directory = std::string_view(path).ends_with('.');
    if (!is_directory && kernel().program_at(path) == nullptr) return failure(ENOENT);
    *status = {};
    status->st_mode = is_directory ? S_IFDIR : S_IFREG;
    return 0;
}

int access(const char* path, int /*mode*/) noexcept {
    struct stat unused {};
    return stat(path, &unused);
}

ssize_t readlink(const char* path, char* buffer, size_t size) noexcept {
    if (std::string_view(path) != "/proc/self/exe") return failure(ENOENT);
    return static_cast<ssize_t>(std::string_view("/usr/bin/mpiexec").copy(buffer, size));
}

char* getcwd(char* buffer, size_t size) noexcept {
    return std::strncpy(buffer, "/", size);
}

}  // extern "C"
}  // namespace iolaus::simulation

// These two use std::filesystem in the product. CMakeLists.txt renames the originals.
namespace iolaus {

std::vector<std::string> list_directory(const std::string& path) {
    const simulation::Process* caller = simulation::current_process();
    std::vector<std::string> names;
    if (caller == nullptr || path != "/proc") return names;
    for (const auto& [pid, process] : caller->node.processes) names.push_back(std::to_string(pid));
    return names;
}

std::string read_link(const std::string& path) {
    return path == "/proc/self" ? std::to_string(getpid()) : "";
}

}  // namespace iolaus
