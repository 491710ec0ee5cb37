// This process's control groups, v1 or v2. `root` goes before every path, so that tests can build a tree.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace iolaus {

/// Its folder for a controller such as "cpu" or "memory", then each ancestor up to the mount point.
std::vector<std::string> cgroup_folders(std::string_view controller, const std::string& root = "");

/// The CPU time that one folder allows, in CPUs; nothing where it sets no limit.
std::optional<double> cpu_quota_of(const std::string& folder);

/// The tightest quota of our cgroup and its ancestors.
std::optional<double> cpu_quota(const std::string& root = "");

/// How many CPUs our cpuset has, where that can be read.
std::optional<std::size_t> cpuset_size(const std::string& root = "");

}  // namespace iolaus
