// Files and directories: small reads, our own installation, and a job's scratch directory.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace iolaus {

/// The whole file, or nothing with errno set: EFBIG where it is longer than `limit`.
std::optional<std::string> read_file(const std::string& path, std::size_t limit = 1 << 20);
/// The names in a directory, in no order; none where it cannot be read.
std::vector<std::string> list_directory(const std::string& path);
/// As mkdir -p. Returns 0 or an errno value.
int make_directories(const std::string& path);

std::string this_host_name();
/// A program of ours, beside the real path of the running one.
std::string installed_program(std::string_view name);
/// A library or helper in our private directory, lib/iolaus.
std::string installed_private_file(std::string_view name);

/// A private directory on host-local storage, made on first use. A proxy and its guardian
/// hold the same token, so whichever of them ends last removes it.
class ScratchFolder {
public:
    explicit ScratchFolder(std::string token) : token_(std::move(token)) {}
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder();

    const std::string& token() const { return token_; }
    /// Throws Error where no directory can be made.
    const std::string& path();
    /// Where it is or will be, without making it.
    const std::string& location();

private:
    std::string token_;
    std::string path_;
    bool made_ = false;
};

}  // namespace iolaus
