#include "iofwd/named_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.hpp"

namespace iolaus {
namespace {

/// NFS may report a full disk only at close().
int close_checked(Fd& file) {
    return close(file.release()) == 0 ? 0 : errno;
}

}  // namespace

WriteFailure NamedFiles::write(const Batch& batch, bool then_close) {
    for (const auto& [name, change] : batch) {
        if (const int error = apply(name, change); error != 0) return {error, name};
    }
    if (!then_close) return {};
    for (auto& [name, file] : std::exchange(open_, {})) {
        if (const int error = close_checked(file); error != 0) return {error, name};
    }
    return {};
}

Fd NamedFiles::open_file(const std::string& name, bool truncates) const {
    const int flags = O_WRONLY | O_APPEND | (truncates ? O_TRUNC : 0);
    Fd file = open_to_write(name, flags, mode_);
    if (file || errno != ENOENT || !make_missing_directories_) return file;
    errno = make_directories(name.substr(0, name.rfind('/')));
    return errno == 0 ? open_to_write(name, flags, mode_) : Fd();
}

int NamedFiles::apply(const std::string& name, const FileWrite& change) {
    const std::string& bytes = change.bytes;
    if (const auto found = open_.find(name); found != open_.end()) return write_all(found->second.get(), bytes);
    Fd file = open_file(name, change.truncates);
    if (!file) return errno;
    if (const int error = write_all(file.get(), bytes); error != 0) return error;
    // Batches visit the files in a cycle, so evicting one for another would gain nothing.
    if (open_.size() >= most_open || bytes.empty()) return close_checked(file);
    open_.emplace(name, std::move(file));
    return 0;
}

}  // namespace iolaus
