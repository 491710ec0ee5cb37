#include "base/files.hpp"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"
#include "base/fd.hpp"

namespace iolaus {
namespace {

std::string find_directory_of_this_program() {
    std::array<char, PATH_MAX> path{};
    // Without /proc, fall back on the name that we were executed by.
    // NOLINTNEXTLINE(performance-no-int-to-ptr): getauxval returns pointers as integers
    const auto* executed = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
    if (readlink("/proc/self/exe", path.data(), path.size() - 1) < 0 &&
        (executed == nullptr || realpath(executed, path.data()) == nullptr)) {
        fail_errno("cannot find the directory of this program");
    }
    const std::string_view text = path.data();
    return std::string(text.substr(0, text.rfind('/')));
}

const std::string& directory_of_this_program() {
    static const std::string directory = find_directory_of_this_program();
    return directory;
}

}  // namespace

std::optional<std::string> read_file(const std::string& path, std::size_t limit) {
    const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
    if (!file) return std::nullopt;
    std::string content;
    while (content.size() <= limit) {
        const std::size_t size = content.size();
        const std::size_t wanted = std::clamp<std::size_t>(size, 2 << 10, 64 << 10);  // most files are tiny
        content.resize(size + wanted);
        const ssize_t count = uninterrupted([&] { return read(file.get(), &content[size], wanted); });
        if (count < 0) return std::nullopt;
        content.resize(size + static_cast<std::size_t>(count));
        if (count == 0) return content;
    }
    errno = EFBIG;
    return std::nullopt;
}

std::vector<std::string> list_directory(const std::string& path) {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
         entry.increment(error))
        names.push_back(entry->path().filename());
    return names;
}

std::string read_link(const std::string& path) {
    std::error_code error;
    return std::filesystem::read_symlink(path, error);
}

Fd open_to_write(const std::string& path, int flags, mode_t mode) {
    flags |= O_CREAT | O_CLOEXEC | O_NOCTTY;
    // In a user namespace, these links of root's seem to be another user's.
    if (path == "/dev/stdout" || path == "/dev/stderr") return Fd(open(path.c_str(), flags, mode));
    Fd file(open(path.c_str(), flags | O_NOFOLLOW, mode));
    struct stat link {};
    if (file || errno != ELOOP || lstat(path.c_str(), &link) != 0) return file;
    if (S_ISLNK(link.st_mode) && (link.st_uid == geteuid() || link.st_uid == 0))
        return Fd(open(path.c_str(), flags, mode));
    errno = ELOOP;
    return file;
}

int make_directories(const std::string& path) {
    std::error_code error;
    std::filesystem::create_directories(path, error);
    return error.value();
}

std::string this_host_name() {
    utsname system{};
    return uname(&system) == 0 && system.nodename[0] != '\0' ? system.nodename : "localhost";
}

std::string installed_program(std::string_view name) {
    return fmt::format("{}/{}", directory_of_this_program(), name);
}

std::string installed_private_file(std::string_view name) {
    const std::string& programs = directory_of_this_program();
    return fmt::format("{}/lib/iolaus/{}", programs.substr(0, programs.rfind('/')), name);
}

}  // namespace iolaus
