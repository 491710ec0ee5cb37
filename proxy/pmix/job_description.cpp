#include "proxy/pmix/job_description.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "proxy/placement/topology_file.hpp"
#include "proxy/pmix/rank_variables.hpp"

namespace iolaus::pmix {
namespace {

/// Walks the layout once, because asking it host by host would take quadratic time.
std::map<HostId, Job::Node> nodes_of(const RankLayout& layout) {
    std::map<HostId, Job::Node> nodes;
    for (RankId next = 0; next < layout.size() && !layout.cycle().empty();) {
        for (const RankLayout::Block& block : layout.cycle()) {
            for (std::uint32_t i = 0; i < block.hosts && next < layout.size(); ++i) {
                const std::uint32_t count = std::min(block.each, layout.size() - next);
                nodes[block.first_host + i].ranks.add(next, next + count - 1);
                next += count;
            }
        }
    }
    return nodes;
}

std::string locality_or_nothing(const RangeSet& cpus) {
    try {
        return locality_of(cpus);
    } catch (const Error& error) {
        trace("no locality for CPUs {}: {}", cpus.text(), error.what());
        return "";
    }
}

}  // namespace

std::string namespace_of(const JobPlan& plan) {
    return fmt::format("{}@{}", plan.name, plan.id + 1);
}

std::string short_host_name(const std::string& name) {
    const bool is_address = name.find_first_not_of("0123456789.") == std::string::npos;
    return is_address ? name : name.substr(0, name.find('.'));
}

NodeNames::NodeNames(HostId here, const std::string& kernel_name)
    : here_(here), own_name_(short_host_name(kernel_name)), taken_({own_name_}) {}

void NodeNames::learn(HostId host, const std::string& listed_name) {
    if (host != names_.size()) return;
    std::string name = host == here_ ? own_name_ : short_host_name(listed_name);
    while (host != here_ && !taken_.insert(name).second) name += fmt::format("-{}", host);
    names_.push_back(std::move(name));
}

Job describe_job(const JobPlan& plan, const NodeNames& names) {
    Job job{.id = plan.id,
            .name = namespace_of(plan),
            .size = plan.size(),
            .universe_size = plan.open_mpi_universe_size(),
            .fabric_key = plan.fabric_key,
            .nodes = nodes_of(plan.layout)};
    if (plan.parent) job.parent = Process{plan.parent->job, plan.parent->rank};
    for (const AppPlan& app : plan.apps)
        job.apps.push_back({join(app.arguments, " "), app.directory, app.ranks});
    for (auto& [host, node] : job.nodes) node.name = names.of(host);
    return job;
}

void add_local_facts(const LocalJob& local, Job& job) {
    job.oversubscribed = std::all_of(local.ranks.begin(), local.ranks.end(), is_told_of_oversubscription);
    for (const LocalApp& app : local.apps)
        job.fabric_key = app.environment.get(fabric_key_variable).value_or(job.fabric_key);
    for (const LocalRank& rank : local.ranks) {
        if (!rank.cpus.empty()) job.bindings[rank.id] = {rank.cpus, locality_or_nothing(rank.cpus)};
    }
}

}  // namespace iolaus::pmix
