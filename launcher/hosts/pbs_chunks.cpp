#include "launcher/hosts/pbs_chunks.hpp"

#include <algorithm>

#include "base/command_output.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "tree/start/pbs_site.hpp"

namespace iolaus::planning {
namespace {

constexpr std::chrono::seconds qstat_timeout{2};

/// Reads "2:ncpus=8:mpiprocs=2:ompthreads=4", with the defaults of OpenPBS.
std::optional<ThreadRun> parse_chunk(std::string_view text) {
    std::map<std::string_view, std::string_view> resources;
    for (const std::string_view item : split(text, ':')) {
        const std::size_t equals = item.find('=');
        resources[equals == item.npos ? "" : item.substr(0, equals)] = item.substr(equals + 1);
    }
    const auto number = [&](std::string_view name, std::uint16_t fallback) {
        return resources.contains(name) ? parse_number<std::uint16_t>(resources[name]) : fallback;
    };
    const auto chunks = number("", 1);
    const auto cpus = number("ncpus", 1);
    if (!chunks || !cpus) return std::nullopt;
    const auto ranks = number("mpiprocs", *cpus > 0 ? 1 : 0);
    const auto threads = number("ompthreads", *cpus);
    if (!ranks || !threads) return std::nullopt;
    return ThreadRun{.ranks = std::uint32_t{*chunks} * *ranks, .threads = *threads};
}

bool follows_node_file_with_a_repeated_host(const RankLayout& layout, const start::PbsNodes& nodes) {
    if (nodes.size() != layout.size()) return false;
    std::map<std::string_view, HostId> hosts;
    for (RankId rank = 0; rank < layout.size(); ++rank) {
        const HostId host = layout.host_of(rank);
        if (hosts.try_emplace(nodes.name(rank), host).first->second != host) return false;
    }
    return hosts.size() < nodes.size() && hosts.size() == layout.hosts().size();
}

}  // namespace

std::vector<ThreadRun> parse_pbs_chunks(std::string_view qstat_output) {
    const std::string select = start::qstat_value(qstat_output, "Resource_List.select");
    std::vector<ThreadRun> runs;
    for (const std::string_view chunk : split(select, '+')) {
        const std::optional<ThreadRun> run = parse_chunk(chunk);
        if (!run) return {};
        if (run->ranks > 0) runs.push_back(*run);
    }
    return runs;
}

std::vector<ThreadRun> find_chunk_threads(const JobPlan& plan) {
    const Environment& environment = plan.inherited;
    const auto job = environment.get("PBS_JOBID");
    if (!job || !plan.placement.scheduler_set_threads) return {};
    if (!follows_node_file_with_a_repeated_host(plan.layout, start::PbsNodes::of_this_job(environment)))
        return {};

    const std::string qstat = start::pbs_setting(environment, "PBS_EXEC").value_or("/opt/pbs") + "/bin/qstat";
    std::vector<ThreadRun> runs =
        parse_pbs_chunks(command_output({qstat, "-f", *job}, qstat_timeout).value_or(""));
    std::uint64_t ranks = 0;
    for (const ThreadRun& run : runs) ranks += run.ranks;
    // A queue's default_chunk is not in the statement, so it counts only if it agrees with what we can see.
    if (runs.empty() || ranks != plan.size() ||
        std::to_string(runs.front().threads) != environment.get("NCPUS")) {
        trace("{} shows no chunks that match the node file; each host's first chunk sets its threads", qstat);
        return {};
    }
    const auto differs = [&](const ThreadRun& run) { return run.threads != runs.front().threads; };
    return std::any_of(runs.begin(), runs.end(), differs) ? runs : std::vector<ThreadRun>();
}

}  // namespace iolaus::planning
