#include "launcher/insight/report_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"

namespace iolaus::insight {
namespace {

[[noreturn]] void fail_report(const std::string& path, int error) {
    fail("cannot write the report to {}: {}", path, error_text(error));
}

/// Ends in a slash.
std::string directory_part(const std::string& path) {
    const std::size_t slash = path.rfind('/');
    return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

/// Follows symbolic links, even to a file that does not exist yet, so that the link is not replaced.
std::string link_target(std::string path) {
    constexpr int most_links = 40;
    for (int links = 0; links < most_links; ++links) {
        std::array<char, PATH_MAX> target{};
        if (readlink(path.c_str(), target.data(), target.size() - 1) <= 0) break;
        path = (target[0] == '/' ? "" : directory_part(path)) + target.data();
    }
    return path;
}

/// Our stdout or stderr, if it leads to this file; else -1.
int own_stream_to(const struct stat& file) {
    for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
        struct stat stream {};
        if (fstat(fd, &stream) == 0 && stream.st_dev == file.st_dev && stream.st_ino == file.st_ino) return fd;
    }
    return -1;
}

// These return 0 or an errno value.

int append_to_file(const std::string& path, std::string_view text) {
    // Without O_NONBLOCK, a FIFO that nobody reads would hold us for ever.
    const Fd file(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
    return file ? write_all(file.get(), text) : errno;
}

int replace_file(const std::string& path, std::string_view text) {
    const std::string partial = directory_part(path) + ".iolaus-report." + random_token(6);
    const Fd file(open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!file) return errno;
    int error = write_all(file.get(), text);
    if (error == 0 && (fsync(file.get()) != 0 || std::rename(partial.c_str(), path.c_str()) != 0))
        error = errno;
    if (error != 0) unlink(partial.c_str());
    return error;
}

}  // namespace

void check_report_file(const std::string& path) {
    if (struct stat file{}; stat(path.c_str(), &file) == 0) {
        if (S_ISDIR(file.st_mode)) fail_report(path, EISDIR);
        if (own_stream_to(file) >= 0) return;
        if (access(path.c_str(), W_OK) != 0) fail_report(path, errno);
        if (!S_ISREG(file.st_mode)) return;
    } else if (errno != ENOENT) {
        fail_report(path, errno);
    }
    if (access(directory_part(link_target(path)).c_str(), W_OK | X_OK) != 0) fail_report(path, errno);
}

void write_report_file(const std::string& path, std::string_view text) {
    struct stat file {};
    const bool exists = stat(path.c_str(), &file) == 0;
    int error = 0;
    if (const int stream = exists ? own_stream_to(file) : -1; stream >= 0) {
        error = write_all(stream, text);
    } else if (exists && !S_ISREG(file.st_mode)) {
        error = append_to_file(path, text);
    } else {
        error = replace_file(link_target(path), text);
    }
    if (error != 0) fail_report(path, error);
}

}  // namespace iolaus::insight
