#include "proxy/placement/cgroup.hpp"

#include <fmt/core.h>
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

struct CgroupPlace {
    std::string mount_point;
    std::string path;  ///< below the mount point
};

bool lists_controller(std::string_view list, std::string_view controller) {
    const std::vector<std::string_view> names = split(list, ',');
    return std::find(names.begin(), names.end(), controller) != names.end();
}

/// Lines read "ID:CONTROLLERS:PATH". A controller that no v1 hierarchy lists belongs to v2.
std::optional<CgroupMembership> find_membership(std::string_view controller, const std::string& root) {
    const std::string text = read_file(root + "/proc/self/cgroup").value_or("");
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
std::optional<CgroupPlace> find_in_mounts(const CgroupMembership& group, std::string_view controller,
                                          const std::string& root) {
    constexpr std::size_t longest_table = 16 << 20;
    const std::string text = read_file(root + "/proc/self/mountinfo", longest_table).value_or("");
    for (const std::string_view line : split(text, '\n')) {
        const std::vector<std::string_view> fields = split(line, ' ');
        if (fields.size() < 10 || fields[fields.size() - 3] != (group.is_v1 ? "cgroup" : "cgroup2")) continue;
        if (group.is_v1 && !lists_controller(fields.back(), controller)) continue;
        const std::string top(fields[3] == "/" ? "" : fields[3]);
        if (!(group.path + "/").starts_with(top + "/")) continue;
        return CgroupPlace{root + std::string(fields[4]), group.path.substr(top.size())};
    }
    return std::nullopt;
}

/// The usual place is tried first, as the table of mounts can be long.
std::optional<CgroupPlace> find_cgroup(std::string_view controller, const std::string& root) {
    const std::optional<CgroupMembership> group = find_membership(controller, root);
    if (!group) return std::nullopt;
    const std::string usual = root + "/sys/fs/cgroup" + (group->is_v1 ? fmt::format("/{}", controller) : "");
    if (access((usual + group->path + "/cgroup.procs").c_str(), F_OK) == 0)
        return CgroupPlace{usual, group->path};
    return find_in_mounts(*group, controller, root);
}

std::optional<double> quota_ratio(std::string_view allowed, std::string_view period) {
    const auto time = parse_number<std::uint64_t>(trim(allowed));
    const auto length = parse_number<std::uint64_t>(trim(period));
    if (!time || !length || *length == 0) return std::nullopt;
    return static_cast<double>(*time) / static_cast<double>(*length);
}

}  // namespace

std::vector<std::string> cgroup_folders(std::string_view controller, const std::string& root) {
    std::optional<CgroupPlace> place = find_cgroup(controller, root);
    if (!place) return {};
    std::vector<std::string> folders;
    for (std::string& path = place->path; path.starts_with('/'); path.erase(path.rfind('/'))) {
        folders.push_back(place->mount_point + path);
    }
    folders.push_back(place->mount_point);
    return folders;
}

std::optional<double> cpu_quota_of(const std::string& folder) {
    if (const auto both = read_file(folder + "/cpu.max")) {
        const std::vector<std::string_view> words = split_words(*both);
        return words.size() == 2 ? quota_ratio(words[0], words[1]) : std::nullopt;
    }
    const auto allowed = read_file(folder + "/cpu.cfs_quota_us");
    if (!allowed || allowed->starts_with('-')) return std::nullopt;
    return quota_ratio(*allowed, read_file(folder + "/cpu.cfs_period_us").value_or(""));
}

std::optional<double> cpu_quota(const std::string& root) {
    std::optional<double> tightest;
    for (const std::string& folder : cgroup_folders("cpu", root)) {
        const std::optional<double> quota = cpu_quota_of(folder);
        if (quota && (!tightest || *quota < *tightest)) tightest = quota;
    }
    return tightest;
}

std::optional<std::size_t> cpuset_size(const std::string& root) {
    for (const std::string& folder : cgroup_folders("cpuset", root)) {
        for (const char* name : {"/cpuset.cpus.effective", "/cpuset.effective_cpus"}) {
            const auto cpus = RangeSet::parse(trim(read_file(folder + name).value_or("")));
            if (cpus && !cpus->empty()) return cpus->size();
        }
    }
    return std::nullopt;
}

}  // namespace iolaus
