// Files and directories: small reads, our own installation, and a job's scratch directory.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"

namespace iolaus {

/// Returns the whole file. On failure errno is set, to EFBIG if the file is longer than `limit`.
std::optional<std::string> read_file(const std::string& path, std::size_t limit = 1 << 20);
/// The names in a directory, in no order. The list is empty if the directory cannot be read.
std::vector<std::string> list_directory(const std::string& path);
/// The target of a symbolic link. It is empty for anything else, or if the link cannot be read.
std::string read_link(const std::string& path);
/// Opens or creates a file. Another user could point a symbolic link at any file of ours, so one that is not
/// our own or root's fails with ELOOP.
Fd open_to_write(const std::string& path, int flags, mode_t mode);
/// As mkdir -p. Returns 0 or an errno value.
int make_directories(const std::string& path);

std::string this_host_name();
/// The path of one of our programs, in the directory of the running executable.
std::string installed_program(std::string_view name);
/// A library or helper in our private directory, lib/iolaus.
std::string installed_private_file(std::string_view name);

/// A private directory on host-local storage, made on first use. A proxy and its guardian
/// hold the same token, so whichever of them ends last removes it.
class ScratchDirectory {
public:
    explicit ScratchDirectory(std::string token) : token_(std::move(token)) {}
    ScratchDirectory(const ScratchDirectory&) = delete;
    ScratchDirectory& operator=(const ScratchDirectory&) = delete;
    ~ScratchDirectory();

    const std::string& token() const { return token_; }
    /// Throws Error where no directory can be made.
    const std::string& path();
    /// The directory's path. This does not create it.
    const std::string& location();

private:
    std::string token_;
    std::string path_;
    bool made_ = false;
    Fd lock_;
};

/// This user's files in /dev/shm whose names begin with `prefix`, which an MPI library makes for one of our
/// jobs. They are removed when this is destroyed or, if this process is killed, together with the scratch
/// directory.
class OwnedSegments {
public:
    OwnedSegments(ScratchDirectory& scratch, std::string prefix);
    OwnedSegments(const OwnedSegments&) = delete;
    OwnedSegments& operator=(const OwnedSegments&) = delete;
    ~OwnedSegments();

private:
    std::string prefix_;
    std::string record_;  ///< the file in the scratch directory that names the prefix
};

/// Removes this user's files in /dev/shm whose names begin with `prefix`.
void remove_segments(std::string_view prefix);
/// Removes what this user's killed jobs left in /dev/shm. It looks nowhere else, unless such a job had
/// staged files, which are removed too.
void remove_files_of_dead_jobs();

}  // namespace iolaus
