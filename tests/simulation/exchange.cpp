#include "tests/simulation/exchange.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "tree/subtree.hpp"

namespace iolaus::simulation {
namespace {

/// docs/simulation.md says how these were measured.
AddressExchange exchange_of(const ExchangeJob& job) {
    if (job.library == "mpich4") {
        return {.opening_requests = 5,
                .segment_name_bytes = 58,
                .keys_per_host = job.ranks_per_host,
                .value_bytes = 430,
                .readers_per_host = job.ranks_per_host};
    }
    if (job.library == "mpich5") return {.opening_requests = 6, .value_bytes = 4579, .readers_per_host = 1};
    if (job.library != "ompi") fail("unknown library '{}'", job.library);
    // libpmix hands the proxy the data of all local ranks at once. PMI keys of the same size stand for it.
    constexpr std::uint32_t bytes_per_rank = 75;
    constexpr std::uint32_t longest_value = 16'000;
    const std::uint32_t bytes = bytes_per_rank * job.ranks_per_host;
    const std::uint32_t keys = (bytes + longest_value - 1) / longest_value;
    return {.keys_per_host = keys, .value_bytes = bytes / keys};
}

/// Of children with equally large subtrees it takes the last, which is served last.
RangeSet longest_path(std::uint32_t hosts, std::uint32_t fanout) {
    RangeSet path;
    for (Subtree tree{root_host, std::vector<Host>(hosts + 1)}; tree.hosts.size() > 1;) {
        std::vector<Subtree> children = tree.children(fanout);
        while (children.back().hosts.size() < children.front().hosts.size()) children.pop_back();
        tree = std::move(children.back());
        path.add(tree.top);
    }
    return path;
}

std::string host_list(const ExchangeJob& job, const RangeSet& sampled) {
    if (sampled.empty()) return fmt::format("sim[1-{}]:{}", job.hosts, job.ranks_per_host);
    std::vector<std::string> items;
    HostId next = 1;
    for (const HostId host : sampled.members()) {
        if (next < host) items.push_back(fmt::format("sim[{}-{}]:1", next, host - 1));
        items.push_back(fmt::format("sim{}:{}", host, job.ranks_per_host));
        next = host + 1;
    }
    if (next <= job.hosts) items.push_back(fmt::format("sim[{}-{}]:1", next, job.hosts));
    return join(items, ",");
}

}  // namespace

Scenario exchange_scenario(const ExchangeJob& job) {
    if (job.hosts == 0 || job.ranks_per_host == 0 || job.fanout == 0) fail("the job is empty");
    AddressExchange exchange = exchange_of(job);
    exchange.hosts = job.hosts;
    if (job.is_sampled) exchange.sampled_hosts = longest_path(job.hosts, job.fanout);
    return {.options = fmt::format("-hosts {} --fanout {} -launcher {}", host_list(job, exchange.sampled_hosts),
                                   job.fanout, job.launcher),
            .program = {.exchange = exchange, .lines = 0},
            .starts_pmix_servers = job.library == "ompi"};
}

}  // namespace iolaus::simulation
