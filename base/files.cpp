#include "base/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <memory>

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
        fail_errno("cannot find the folder of this program");
    }
    const std::string_view text = path.data();
    return std::string(text.substr(0, text.rfind('/')));
}

const std::string& directory_of_this_program() {
    static const std::string directory = find_directory_of_this_program();
    return directory;
}

/// Memory first: TMPDIR may be on a shared file system.
std::vector<std::string> scratch_candidates(const std::string& token) {
    std::vector<std::string> paths;
    for (const char* parent : {"/dev/shm", static_cast<const char*>(std::getenv("TMPDIR")), "/tmp"}) {
        if (parent != nullptr && parent[0] == '/') paths.push_back(fmt::format("{}/iolaus.{}", parent, token));
    }
    return paths;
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
    const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(path.c_str()), closedir);
    if (!directory) return names;
    while (const dirent* entry = readdir(directory.get())) {
        const std::string_view name = entry->d_name;
        if (name != "." && name != "..") names.emplace_back(name);
    }
    return names;
}

int make_directories(const std::string& path) {
    if (mkdir(path.c_str(), 0777) == 0 || errno == EEXIST) return 0;
    const std::size_t slash = path.rfind('/');
    if (errno != ENOENT || slash == 0 || slash == std::string::npos) return errno;
    if (const int error = make_directories(path.substr(0, slash)); error != 0) return error;
    return mkdir(path.c_str(), 0777) == 0 || errno == EEXIST ? 0 : errno;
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

ScratchFolder::~ScratchFolder() {
    const auto remove_entry = [](const char* path, const struct stat* /*status*/, int /*kind*/, FTW* /*walk*/) {
        static_cast<void>(std::remove(path));  // what cannot go is left, and the rest still goes
        return 0;
    };
    struct stat status {};
    if (lstat(location().c_str(), &status) == 0 && status.st_uid == geteuid()) {
        nftw(path_.c_str(), remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    }
}

const std::string& ScratchFolder::location() {
    if (!path_.empty()) return path_;
    for (const std::string& path : scratch_candidates(token_)) {
        path_ = path;
        if (access(path.substr(0, path.rfind('/')).c_str(), W_OK | X_OK) == 0) break;
    }
    return path_;
}

const std::string& ScratchFolder::path() {
    if (!made_ && mkdir(location().c_str(), 0700) != 0)
        fail_errno("cannot make a folder in {}", path_.substr(0, path_.rfind('/')));
    made_ = true;
    return path_;
}

}  // namespace iolaus
