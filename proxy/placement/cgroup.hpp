// This process's control groups, v1 or v2.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace iolaus {

/// Where the files of one controller are.
struct CgroupHierarchy {
    bool is_v1 = false;
    std::vector<std::string> directories;  ///< our own, then each ancestor up to the mount point
};

struct CpuQuota {
    std::string directory;
    double cpus = 0;
};

class Cgroups {
public:
    /// `root` goes before every path, so that tests can build a tree.
    explicit Cgroups(std::string root);
    /// It is read on first use.
    static const Cgroups& of_this_process();

    const std::string& root() const { return root_; }
    /// For a controller such as "cpu" or "memory". It has no directories where that is not mounted.
    CgroupHierarchy hierarchy(std::string_view controller) const;

    /// Returns the quotas that are set on our cgroup and its ancestors.
    std::vector<CpuQuota> cpu_quotas() const;
    std::optional<double> tightest_cpu_quota() const;
    /// How many CPUs our cpuset has, where that can be read.
    std::optional<std::size_t> cpuset_size() const;

private:
    std::string root_;
    std::string memberships_;  ///< the text of /proc/self/cgroup
};

}  // namespace iolaus
