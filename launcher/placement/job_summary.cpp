#include "launcher/placement/job_summary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace iolaus::placement {
namespace {

constexpr std::size_t max_distinct_maps = 64;

}  // namespace

std::string abridge_hosts(const RangeSet& ids, const std::vector<Host>& hosts) {
    constexpr std::size_t max_length = 80;
    std::string text = name_hosts(ids, hosts);
    if (text.size() <= max_length || ids.size() == 1) return text;
    return fmt::format("{} and {}", hosts.at(ids.front()).name, counted(ids.size() - 1, "more host"));
}

void JobSummary::WorstShortage::add(HostId host, const Shortage& shortage) {
    const auto order = [](const Shortage& one) { return std::tie(one.load, one.arithmetic, one.remedy); };
    if (!worst || order(*worst) < order(shortage)) {
        worst = shortage;
        milder_hosts.add(std::exchange(hosts, {}));
    }
    (shortage == *worst ? hosts : milder_hosts).add(host);
}

std::string JobSummary::WorstShortage::text(const std::vector<Host>& all) const {
    if (!worst) return "";
    return fmt::format("{} oversubscribed: {}{}", abridge_hosts(hosts, all), worst->arithmetic,
                       milder_hosts.empty() ? "" : "; also " + abridge_hosts(milder_hosts, all));
}

void JobSummary::add(HostId host, const PlacementReport& report) {
    if (report.cpu_shortage) cpus_.add(host, *report.cpu_shortage);
    if (report.gpu_shortage) gpus_.add(host, *report.gpu_shortage);
    for (const std::string& notice : report.notices) notices_[notice].add(host);
    if (report.map) add_map(host, *report.map);
}

void JobSummary::add_map(HostId host, const HostMap& map) {
    maps_[wire::encode(map)].add(host);
    if (maps_.size() <= max_distinct_maps) return;
    const auto last = std::max_element(maps_.begin(), maps_.end(), [](const auto& one, const auto& other) {
        return one.second.front() < other.second.front();
    });
    hosts_without_map_.add(last->second);
    maps_.erase(last);
}

std::optional<std::string> JobSummary::oversubscription(const std::vector<Host>& hosts, bool is_refused) const {
    std::vector<std::string> findings;
    std::vector<std::string> remedies;
    for (const WorstShortage* shortage : {&cpus_, &gpus_}) {
        if (!shortage->worst) continue;
        findings.push_back(shortage->text(hosts));
        remedies.push_back(shortage->worst->remedy);
    }
    if (findings.empty()) return std::nullopt;
    return fmt::format("{}: {}\n{}; --oversubscribe accepts it{}", is_refused ? "refused" : "warning",
                       join(findings, "; "), join(remedies, "; "),
                       cpus_.worst && !is_refused ? ", --wait=sleep makes it cheaper" : "");
}

std::vector<std::string> JobSummary::notices(const std::vector<Host>& hosts) const {
    std::vector<std::string> lines;
    lines.reserve(notices_.size());
    for (const auto& [notice, ids] : notices_)
        lines.push_back(fmt::format("on {}, {}", abridge_hosts(ids, hosts), notice));
    return lines;
}

std::vector<HostGroup> JobSummary::maps() const {
    std::vector<HostGroup> maps;
    maps.reserve(maps_.size());
    for (const auto& [encoded, hosts] : maps_) maps.push_back({wire::decode<HostMap>(encoded), hosts});
    std::sort(maps.begin(), maps.end(), [](const HostGroup& one, const HostGroup& other) {
        return one.hosts.front() < other.hosts.front();
    });
    return maps;
}

}  // namespace iolaus::placement
