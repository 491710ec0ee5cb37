// An owned path is recorded as a symbolic link to it, which is named owned-v1.HASH.SPARED.
#include "base/owned_paths.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.hpp"

namespace iolaus {
namespace {

constexpr std::string_view owned_record = "owned-v1.";

void remove_on_device(const std::string& path, dev_t device, const std::string& spared) {
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0) return;
    if (!S_ISDIR(status.st_mode)) return void(unlink(path.c_str()));
    if (status.st_dev != device) return;
    if ((status.st_mode & S_IRWXU) != S_IRWXU) chmod(path.c_str(), S_IRWXU);
    for (const std::string& name : list_directory(path)) {
        const std::string entry = fmt::format("{}/{}", path, name);
        name == spared ? void(rmdir(entry.c_str())) : remove_on_device(entry, device, "");
    }
    rmdir(path.c_str());
}

std::string published_link(const std::string& name) {
    return "/dev/shm/iolaus-link." + name;
}

}  // namespace

void remove_path(const std::string& path, const std::string& spared) {
    struct stat status {};
    if (lstat(path.c_str(), &status) == 0) remove_on_device(path, status.st_dev, spared);
}

bool add_owned_path(const std::string& scratch, const std::string& path, const std::string& spared) {
    const std::string record =
        fmt::format("{}/{}{:x}.{}", scratch, owned_record, std::hash<std::string>()(path), spared);
    return symlink(path.c_str(), record.c_str()) == 0 || errno == EEXIST;
}

void remove_owned_paths(const std::string& scratch) {
    for (const std::string& name : list_directory(scratch)) {
        if (!name.starts_with(owned_record)) continue;
        const std::string path = read_link(fmt::format("{}/{}", scratch, name));
        // Once we have removed the path, another user can make one of that name.
        struct stat status {};
        if (lstat(path.c_str(), &status) == 0 && status.st_uid == geteuid())
            remove_path(path, name.substr(name.find('.', owned_record.size()) + 1));
    }
}

void publish_scratch(const std::string& scratch, const std::string& name) {
    const std::string link = published_link(name);
    if (symlink(scratch.c_str(), link.c_str()) == 0 && !add_owned_path(scratch, link)) unlink(link.c_str());
}

std::optional<std::string> find_published_scratch(const std::string& name) {
    const std::string link = published_link(name);
    struct stat status {};
    if (lstat(link.c_str(), &status) != 0 || status.st_uid != geteuid()) return std::nullopt;
    return read_link(link);
}

}  // namespace iolaus
