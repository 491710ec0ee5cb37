#include "launcher/refusals.hpp"

#include "base/text.hpp"

namespace iolaus {

void Refusals::add(HostId host, const report::Problem& problem) {
    Refusal& refusal = by_cause_[problem.text];
    refusal.status = problem.status;
    refusal.hosts.add(host);
}

Error Refusals::describe(const std::vector<Host>& hosts) const {
    constexpr std::size_t most_causes = 5;
    std::map<HostId, std::string> lines;
    int status = 0;
    for (const auto& [cause, refusal] : by_cause_) {
        lines[refusal.hosts.front()] = fmt::format("{}: {}", name_hosts(refusal.hosts, hosts), cause);
        if (lines.begin()->first == refusal.hosts.front()) status = refusal.status;
    }
    std::vector<std::string> shown;
    for (const auto& [host, line] : lines) {
        if (shown.size() < most_causes) shown.push_back(line);
    }
    if (lines.size() > most_causes) shown.push_back("and " + counted(lines.size() - most_causes, "more cause"));
    return Error(join(shown, "\n"), status);
}

}  // namespace iolaus
