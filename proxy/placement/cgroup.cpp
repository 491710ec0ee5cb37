#include "proxy/placement/cgroup.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/ranges.hpp"
#include "base/text.hpp"

namespace iolaus {
namespace {

struct CgroupMembership {
    bool is_v1 = false;
    std::string path;
};

struct CgroupLocation {
    std::string mount_point;
    std::string path;  ///< below the mount point
};

bool lists_controller(std::string_view list, std::string_view controller) {
    const std::vector<std::string_view> names = split(list, ',');
    return std::find(names.begin(), names.end(), controller) != names.end();
}

/// Lines read "ID:CONTROLLERS:PATH". A controller that no v1 hierarchy lists belongs to v2.
std::optional<CgroupMembership> find_membership(std::string_view text, std::string_view controller) {
    std::optional<CgroupMembership> unified;
    for (const std::string_view line : split(text, '\n')) {
        const std::vector<std::string_view> fields = split(line, ':');
        if (fields.size() < 3) continue;
        std::string path(line.substr(fields[0].size() + fields[1].size() + 2));
        if (path == "/") path.clear();
        if (lists_controller(fields[1], controller)) return CgroupMembership{true, path};
        if (fields[1].empty()) unified = CgroupMembership{false, path};
    }
    return unified;
}

/// Lines read "ID PARENT DEVICE TOP MOUNT_POINT ... - TYPE SOURCE OPTIONS". A container's TOP is its own group.
std::optional<CgroupLocation> find_in_mounts(const CgroupMembership& group, std::string_view controller,
                                             const std::string& root) {
    constexpr std::size_t max_table_size = 16 << 20;
    const std::string text = read_file(root + "/proc/self/mountinfo", max_table_size).value_or("");
    for (const std::string_view line : split(text, '\n')) {
        const std::vector<std::string_view> fields = split(line, ' ');
        if (fields.size() < 10 || fields[fields.size() - 3] != (group.is_v1 ? "cgroup" : "cgroup2")) continue;
        if (group.is_v1 && !lists_controller(fields.back(), controller)) continue;
        const std::string top(fields[3] == "/" ? "" : fields[3]);
        if (!(group.path + "/").starts_with(top + "/")) continue;
        return CgroupLocation{root + std::string(fields[4]), group.path.substr(top.size())};
    }
    return std::nullopt;
}

/// The usual place is tried first, as the table of mounts can be long.
std::optional<CgroupLocation> find_cgroup(const CgroupMembership& group, std::string_view controller,
                                          const std::string& root) {
    const std::string usual = root + "/sys/fs/cgroup" + (group.is_v1 ? "/" + std::string(controller) : "");
    if (access((usual + group.path + "/cgroup.procs").c_str(), F_OK) == 0)
        return CgroupLocation{usual, group.path};
    return find_in_mounts(group, controller, root);
}

std::optional<double> quota_ratio(std::string_view allowed, std::string_view period) {
    const auto time = parse_number<std::uint64_t>(trim(allowed));
    const auto length = parse_number<std::uint64_t>(trim(period));
    if (!time || !length || *length == 0) return std::nullopt;
    return static_cast<double>(*time) / static_cast<double>(*length);
}

/// cpu.max reads "ALLOWED PERIOD", with "max" for no limit.
std::optional<double> read_v2_quota(const std::string& directory) {
    const std::string text = read_file(directory + "/cpu.max").value_or("");
    const std::vector<std::string_view> words = split_words(text);
    return words.size() == 2 ? quota_ratio(words[0], words[1]) : std::nullopt;
}

std::optional<double> read_v1_quota(const std::string& directory) {
    const auto allowed = read_file(directory + "/cpu.cfs_quota_us");
    if (!allowed || allowed->starts_with('-')) return std::nullopt;
    return quota_ratio(*allowed, read_file(directory + "/cpu.cfs_period_us").value_or(""));
}

}  // namespace

Cgroups::Cgroups(std::string root)
    : root_(std::move(root)), memberships_(read_file(root_ + "/proc/self/cgroup").value_or("")) {}

const Cgroups& Cgroups::of_this_process() {
    static const Cgroups ours("");
    return ours;
}

CgroupHierarchy Cgroups::hierarchy(std::string_view controller) const {
    const std::optional<CgroupMembership> group = find_membership(memberships_, controller);
    if (!group) return {};
    std::optional<CgroupLocation> location = find_cgroup(*group, controller, root_);
    if (!location) return {};
    CgroupHierarchy found{.is_v1 = group->is_v1};
    for (std::string& path = location->path; path.starts_with('/'); path.erase(path.rfind('/'))) {
        found.directories.push_back(location->mount_point + path);
    }
    found.directories.push_back(location->mount_point);
    return found;
}

std::vector<CpuQuota> Cgroups::cpu_quotas() const {
    const CgroupHierarchy cpu = hierarchy("cpu");
    std::vector<CpuQuota> quotas;
    for (const std::string& directory : cpu.directories) {
        const std::optional<double> cpus = cpu.is_v1 ? read_v1_quota(directory) : read_v2_quota(directory);
        if (cpus) quotas.push_back({directory, *cpus});
    }
    return quotas;
}

std::optional<double> Cgroups::tightest_cpu_quota() const {
    std::optional<double> tightest;
    for (const CpuQuota& quota : cpu_quotas()) tightest = std::min(quota.cpus, tightest.value_or(quota.cpus));
    return tightest;
}

std::optional<std::size_t> Cgroups::cpuset_size() const {
    const CgroupHierarchy cpuset = hierarchy("cpuset");
    const char* name = cpuset.is_v1 ? "/cpuset.effective_cpus" : "/cpuset.cpus.effective";
    for (const std::string& directory : cpuset.directories) {
        const auto cpus = RangeSet::parse(trim(read_file(directory + name).value_or("")));
        if (cpus && !cpus->empty()) return cpus->size();
    }
    return std::nullopt;
}

}  // namespace iolaus
