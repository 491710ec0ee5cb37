// Intel's -print-rank-map and Hydra's -print-all-exitcodes, in the forms that scripts search for.
#include "base/files.hpp"
#include "launcher/services.hpp"

namespace iolaus {
namespace {

template <typename Number>
std::string with_commas(const std::vector<Number>& numbers) {
    std::string text;
    for (const Number number : numbers) text += (text.empty() ? "" : ",") + std::to_string(number);
    return text;
}

/// The job's hosts, in the order of their first ranks.
std::vector<HostId> hosts_in_rank_order(const RankLayout& layout) {
    const RangeSet used = layout.hosts();
    RangeSet seen;
    std::vector<HostId> hosts;
    for (const RankLayout::Block& block : layout.cycle()) {
        for (HostId host = block.first_host; host < block.first_host + block.hosts; ++host) {
            if (used.contains(host) && !seen.contains(host)) hosts.push_back(host);
            seen.add(host);
        }
    }
    return hosts;
}

class RankListings : public LauncherService {
public:
    explicit RankListings(LauncherCore& core) : core_(core) {}

    void review(const JobPlan& plan) override {
        if (plan.id != 0) return;
        if (core_.options().print_exit_codes) hosts_ = hosts_in_rank_order(plan.layout);
        if (!core_.options().print_rank_map) return;
        std::string text;
        for (const HostId host : hosts_in_rank_order(plan.layout)) {
            text += fmt::format("({}:{})\n", core_.hosts()[host].name, with_commas(plan.layout.ranks_on(host)));
        }
        core_.write_stderr(text);
    }

    void ended(const JobPlan& plan, HostId host, const std::vector<int>& statuses) override {
        if (plan.id == 0 && !hosts_.empty()) statuses_[host] = with_commas(statuses);
    }

    void conclude(int /*status*/) override {
        if (statuses_.empty()) return;
        std::string text = fmt::format("[mpiexec@{}] Exit codes: ", this_host_name());
        for (const HostId host : hosts_) {
            const auto known = statuses_.find(host);
            const std::string statuses = known != statuses_.end() ? known->second : "unknown";
            text += fmt::format("[{}] {}\n", core_.hosts()[host].name, statuses);
        }
        core_.write_stderr(text);
    }

private:
    LauncherCore& core_;
    std::vector<HostId> hosts_;  // whose statuses are to be listed
    std::map<HostId, std::string> statuses_;
};

}  // namespace

std::unique_ptr<LauncherService> make_rank_listings(LauncherCore& core) {
    return std::make_unique<RankListings>(core);
}

}  // namespace iolaus
