// Paths outside a scratch directory that are removed together with it, so that a guardian removes them too.
#pragma once

#include <optional>
#include <string>

namespace iolaus {

/// Removes `path` and all below it, even read-only directories. It follows no link, and enters no mount.
/// If the entry `spared` directly below `path` is anything but an empty directory, it stays, and so does
/// `path`.
void remove_path(const std::string& path, const std::string& spared = "");

/// Has remove_path() called when the directory `scratch` is removed. Returns false, with errno set, on failure.
bool add_owned_path(const std::string& scratch, const std::string& path, const std::string& spared = "");
void remove_owned_paths(const std::string& scratch);

/// Lets this user's other processes on the host find `scratch` under a name that they know.
void publish_scratch(const std::string& scratch, const std::string& name);
std::optional<std::string> find_published_scratch(const std::string& name);

}  // namespace iolaus
