#include "launcher/insight/report_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace iolaus::insight {
namespace {

/// Ends in a slash.
std::string directory_part(const std::string& path) {
    const std::size_t slash = path.rfind('/');
    return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

/// Follows symbolic links, even to a file that does not exist yet, so that the link is not replaced.
std::string link_target(std::string path) {
    constexpr int most_links = 40;
    for (int links = 0; links < most_links; ++links) {
        const std::string target = read_link(path);
        if (target.empty()) break;
        path = (target[0] == '/' ? "" : directory_part(path)) + target;
    }
    return path;
}

bool is_open_on(int fd, const struct stat& file) {
    struct stat opened {};
    return fstat(fd, &opened) == 0 && opened.st_dev == file.st_dev && opened.st_ino == file.st_ino;
}

Fd open_directory_of(const std::string& path) {
    return Fd(open(directory_part(path).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

std::string real_path_of(const Fd& file) {
    return read_link(fmt::format("/proc/self/fd/{}", file.get()));
}

}  // namespace

ReportFile::ReportFile(std::string path) : path_(std::move(path)) {
    if (stat(path_.c_str(), &original_) == 0) {
        if (S_ISDIR(original_.st_mode)) fail_to_write(EISDIR);
        for (const int stream : {STDERR_FILENO, STDOUT_FILENO}) {
            if (is_open_on(stream, original_)) own_stream_ = stream;
        }
        if (own_stream_ >= 0) return;
        if (access(path_.c_str(), W_OK) != 0) fail_to_write(errno);
        if (!S_ISREG(original_.st_mode)) return;
    } else if (errno != ENOENT) {
        fail_to_write(errno);
    }
    target_ = link_target(path_);
    const Fd directory = open_directory_of(target_);
    if (!directory || fstat(directory.get(), &original_) != 0) fail_to_write(errno);
    if (access(directory_part(target_).c_str(), W_OK | X_OK) != 0) fail_to_write(errno);
    directory_name_ = real_path_of(directory);
}

void ReportFile::write(std::string_view text) const {
    if (own_stream_ < 0) return target_.empty() ? append_to_special_file(text) : replace_regular_file(text);
    if (const int error = write_all(own_stream_, text); error != 0) fail_to_write(error);
}

void ReportFile::append_to_special_file(std::string_view text) const {
    // Without O_NONBLOCK, a FIFO that nobody reads would block us for ever.
    const Fd file(open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
    if (!file) fail_to_write(errno);
    if (!is_open_on(file.get(), original_))
        fail("cannot write the report to {}: it was replaced during the job", path_);
    if (const int error = write_all(file.get(), text); error != 0) fail_to_write(error);
}

void ReportFile::replace_regular_file(std::string_view text) const {
    const Fd directory = open_directory_of(target_);
    if (!directory) fail_to_write(errno);
    // The job may have renamed or recreated the directory. Both are accepted, but a symbolic link is not.
    if (!is_open_on(directory.get(), original_) && real_path_of(directory) != directory_name_)
        fail("cannot write the report to {}: its directory was replaced by a link during the job", path_);

    const std::string partial = ".iolaus-report." + random_token(6);
    const Fd file(openat(directory.get(), partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!file) fail_to_write(errno);
    // Renaming onto a link replaces the link itself.
    const std::string name = target_.substr(target_.rfind('/') + 1);
    int error = write_all(file.get(), text);
    if (error == 0 && (fsync(file.get()) != 0 ||
                       renameat(directory.get(), partial.c_str(), directory.get(), name.c_str()) != 0)) {
        error = errno;
    }
    if (error == 0) return;
    unlinkat(directory.get(), partial.c_str(), 0);
    fail_to_write(error);
}

void ReportFile::fail_to_write(int error) const {
    fail("cannot write the report to {}: {}", path_, error_text(error));
}

}  // namespace iolaus::insight
