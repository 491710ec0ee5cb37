// A scheduler ends a job with SIGKILL to all its processes, so none of them can clean up. The user's next job
// does that instead. It finds two kinds of empty file in a scratch directory in /dev/shm:
//
//   owner-v1            The owner holds an flock on the directory, so the owner is dead if the lock is free.
//                       Unlike a pid, a lock means the same in every PID namespace. This file is made after the
//                       lock is taken, so a directory without it is just being made, or is an older version's.
//   segments-v1.PREFIX  The files in /dev/shm whose names begin with PREFIX belong to the same owner.
#include <fcntl.h>
#include <ftw.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/log.hpp"
#include "base/owned_paths.hpp"

namespace iolaus {
namespace {

constexpr std::string_view shm_directory = "/dev/shm/";
constexpr std::string_view scratch_prefix = "iolaus.";
constexpr const char* owner_file = "owner-v1";
constexpr std::string_view segments_file = "segments-v1.";

/// MPICH and MVAPICH, Intel MPI and UCX give these segments random names, and unlink them once all ranks have
/// mapped them. They stay if a rank dies before that.
constexpr std::array anonymous_segment_prefixes = {"mpich_shar_tmp", "Intel_MPI_", "ucx_shm_posix_"};

std::string in_shm(std::string_view name) {
    return std::string(shm_directory).append(name);
}

/// /dev/shm is tried first, because TMPDIR may be on a network file system.
std::string choose_scratch_parent() {
    for (const char* parent : {"/dev/shm", static_cast<const char*>(std::getenv("TMPDIR"))}) {
        if (parent != nullptr && parent[0] == '/' && access(parent, W_OK | X_OK) == 0) return parent;
    }
    return "/tmp";
}

/// Does not follow a symbolic link.
std::optional<struct stat> status_if_ours(const std::string& path, mode_t type) {
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0 || status.st_uid != geteuid() || (status.st_mode & S_IFMT) != type)
        return std::nullopt;
    return status;
}

/// Returns no descriptor if another process holds the lock.
Fd lock_directory(const std::string& path) {
    Fd directory(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (directory && flock(directory.get(), LOCK_EX | LOCK_NB) != 0) directory.reset();
    return directory;
}

/// If this fails, the only loss is that files stay after a SIGKILL.
void make_empty_file(const std::string& path) {
    mknod(path.c_str(), S_IFREG | 0600, 0);
}

/// Linux grants a write lease only on a file that no other process has open or mapped, in any namespace.
/// Before 5.3 it grants none on tmpfs.
bool is_unused(const std::string& path) {
    const Fd file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    // A process that opens the file meanwhile makes the kernel signal us. SIGURG, unlike SIGIO, is harmless.
    return file && fcntl(file.get(), F_SETSIG, SIGURG) == 0 && fcntl(file.get(), F_SETLEASE, F_WRLCK) == 0;
}

void remove_unused_anonymous_segments(std::time_t written_since) {
    for (const std::string& name : list_directory(in_shm(""))) {
        const auto begins_name = [&](const char* prefix) { return name.starts_with(prefix); };
        if (std::none_of(anonymous_segment_prefixes.begin(), anonymous_segment_prefixes.end(), begins_name))
            continue;
        // An empty segment may have been created without being open yet.
        const std::string path = in_shm(name);
        const auto status = status_if_ours(path, S_IFREG);
        if (status && status->st_size > 0 && status->st_mtime >= written_since && is_unused(path))
            unlink(path.c_str());
    }
}

/// Unlike std::filesystem::remove_all, this goes on after an error, and stays out of mounted file systems.
void remove_tree(const std::string& path) {
    const auto remove_entry = [](const char* entry, const struct stat* /*status*/, int /*kind*/,
                                 FTW* /*walk*/) {
        static_cast<void>(std::remove(entry));
        return 0;
    };
    nftw(path.c_str(), remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void remove_scratch(const std::string& path) {
    remove_owned_paths(path);
    for (const std::string& name : list_directory(path)) {
        if (name.starts_with(segments_file)) remove_segments(name.substr(segments_file.size()));
    }
    if (const auto owner = status_if_ours(path + "/" + owner_file, S_IFREG))
        remove_unused_anonymous_segments(owner->st_mtime);
    remove_tree(path);
}

}  // namespace

ScratchDirectory::~ScratchDirectory() {
    if (status_if_ours(location(), S_IFDIR)) remove_scratch(path_);
}

const std::string& ScratchDirectory::location() {
    if (path_.empty()) path_ = fmt::format("{}/{}{}", choose_scratch_parent(), scratch_prefix, token_);
    return path_;
}

const std::string& ScratchDirectory::path() {
    if (made_) return path_;
    if (mkdir(location().c_str(), 0700) != 0)
        fail_errno("cannot make a directory in {}", path_.substr(0, path_.rfind('/')));
    made_ = true;
    if (path_.starts_with(shm_directory)) lock_ = lock_directory(path_);
    if (lock_) make_empty_file(path_ + "/" + owner_file);
    return path_;
}

OwnedSegments::OwnedSegments(ScratchDirectory& scratch, std::string prefix) : prefix_(std::move(prefix)) {
    try {
        record_ = fmt::format("{}/{}{}", scratch.path(), segments_file, prefix_);
        make_empty_file(record_);
    } catch (const Error& error) {
        trace("/dev/shm/{}* would stay after a SIGKILL: {}", prefix_, error.what());
    }
}

OwnedSegments::~OwnedSegments() {
    remove_segments(prefix_);
    if (!record_.empty()) unlink(record_.c_str());
}

void remove_segments(std::string_view prefix) {
    for (const std::string& name : list_directory(in_shm(""))) {
        if (!prefix.empty() && name.starts_with(prefix) && status_if_ours(in_shm(name), S_IFREG))
            unlink(in_shm(name).c_str());
    }
}

void remove_files_of_dead_jobs() {
    for (const std::string& name : list_directory(in_shm(""))) {
        if (!name.starts_with(scratch_prefix)) continue;
        const std::string path = in_shm(name);
        if (!status_if_ours(path, S_IFDIR) || !status_if_ours(path + "/" + owner_file, S_IFREG)) continue;
        if (const Fd lock = lock_directory(path)) remove_scratch(path);
    }
}

}  // namespace iolaus
