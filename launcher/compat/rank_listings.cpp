// Intel's -print-rank-map and Hydra's -print-all-exitcodes, in the forms that scripts search for.
#include "base/files.hpp"
#include "launcher/job.hpp"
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

class JobListings final : public JobPart {
public:
    JobListings(LauncherCore& core, const JobPlan& plan, std::string& exit_codes)
        : core_(core), layout_(plan.layout), exit_codes_(exit_codes) {}

    void review() override {
        if (!core_.options().print_rank_map) return;
        std::string text;
        for (const HostId host : hosts_in_rank_order(layout_))
            text += fmt::format("({}:{})\n", core_.hosts()[host].name, with_commas(layout_.ranks_on(host)));
        core_.write_stderr(text);
    }

    void reaped(HostId host, const std::vector<int>& statuses) override {
        if (core_.options().print_exit_codes) statuses_[host] = with_commas(statuses);
    }

    void ended() override {
        if (statuses_.empty()) return;
        exit_codes_ = fmt::format("[mpiexec@{}] Exit codes: ", this_host_name());
        for (const HostId host : hosts_in_rank_order(layout_)) {
            const auto known = statuses_.find(host);
            exit_codes_ += fmt::format("[{}] {}\n", core_.hosts()[host].name,
                                       known != statuses_.end() ? known->second : "unknown");
        }
    }

private:
    LauncherCore& core_;
    const RankLayout& layout_;
    std::string& exit_codes_;
    std::map<HostId, std::string> statuses_;
};

class RankListings final : public LauncherService {
public:
    explicit RankListings(LauncherCore& core) : core_(core) {}

    std::unique_ptr<JobPart> attach(Job& job) override {
        const bool is_wanted = core_.options().print_rank_map || core_.options().print_exit_codes;
        return is_wanted && !job.plan().parent ? std::make_unique<JobListings>(core_, job.plan(), exit_codes_)
                                               : nullptr;
    }

    void conclude(int /*status*/) override { core_.write_stderr(exit_codes_); }

private:
    LauncherCore& core_;
    std::string exit_codes_;  ///< printed last, after all the ranks' output
};

}  // namespace

std::unique_ptr<LauncherService> make_rank_listings(LauncherCore& core) {
    return std::make_unique<RankListings>(core);
}

}  // namespace iolaus
