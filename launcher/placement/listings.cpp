#include "launcher/placement/listings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace iolaus::placement {
namespace {

/// "0-7", or "0,4,...,28" for ranks that are assigned to hosts round-robin.
std::string abridge_ranks(const std::vector<RankId>& ranks) {
    RangeSet set;
    for (const RankId rank : ranks) set.add(rank);
    if (set.ranges().size() <= 3) return set.text();
    const auto text_of = [](const RangeSet::Range& range) {
        return RangeSet::counting(range.first, range.last - range.first + 1).text();
    };
    return fmt::format("{},{},...,{}", text_of(set.ranges()[0]), text_of(set.ranges()[1]),
                       text_of(set.ranges().back()));
}

std::string list_host_group(const RangeSet& group, const RankLayout& layout, const std::vector<Host>& hosts) {
    const std::vector<HostId> ids = group.members();
    const auto ranks_on = [&](HostId id) {
        return abridge_ranks(layout.ranks_on(id)) + " on " + hosts.at(id).name;
    };
    std::string text = fmt::format("  ranks {} (shown), {}", ranks_on(ids[0]), ranks_on(ids[1]));
    if (ids.size() > 2) text += (ids.size() > 3 ? ", ..., " : ", ") + ranks_on(ids.back());
    return text + "\n";
}

std::string list_gpus(const std::vector<std::string>& gpus, const std::vector<RankId>& ranks,
                      std::size_t columns) {
    std::string text;
    std::string line = "  GPUs";
    for (std::size_t local = 0; local < gpus.size(); ++local) {
        const std::string entry =
            fmt::format("  [{}] {}", ranks.at(local), gpus[local].empty() ? "none" : printable(gpus[local]));
        if (local > 0 && line.size() + entry.size() > columns) text += std::exchange(line, "      ") + "\n";
        line += entry;
    }
    return gpus.empty() ? "" : text + line + "\n";
}

std::string draw_host_group(const HostGroup& group, const RankLayout& layout, const std::vector<Host>& hosts,
                            const ChartStyle& style) {
    const std::vector<RankId> ranks = layout.ranks_on(group.hosts.front());
    const bool has_several_hosts = group.hosts.size() > 1;
    return fmt::format("{}{}: {}\n", emphasise(abridge_hosts(group.hosts, hosts), style),
                       has_several_hosts ? ", each" : "", group.map.summary) +
           (has_several_hosts ? list_host_group(group.hosts, layout, hosts) : "") +
           draw_cores(group.map.sections, ranks, style) + list_gpus(group.map.gpus, ranks, style.columns);
}

std::string name_numbered(std::string_view noun, const RangeSet& numbers) {
    return fmt::format("{}{} {}", noun, numbers.size() == 1 ? "" : "s", numbers.text());
}

std::string describe_binding(const RankBinding& binding) {
    if (binding.cpus.empty()) return "none";
    return fmt::format("{} ({}{})", name_numbered("CPU", binding.cpus),
                       binding.packages.empty() ? "" : name_numbered("package", binding.packages) + ", ",
                       name_numbered("core", binding.cores));
}

}  // namespace

std::string draw_job_map(const JobSummary& summary, const RankLayout& layout, const std::vector<Host>& hosts,
                         const ChartStyle& style) {
    std::string text;
    std::vector<CoreUse> uses;
    for (const HostGroup& group : summary.maps()) {
        text += draw_host_group(group, layout, hosts, style) + "\n";
        for (const MapSection& section : group.map.sections) {
            for (const CoreRun& run : section.runs) uses.push_back(run.use);
        }
    }
    if (!summary.hosts_without_map().empty()) {
        text += fmt::format("{}: not shown\n\n",
                            emphasise(abridge_hosts(summary.hosts_without_map(), hosts), style));
    }
    return text.empty() ? "" : text + draw_legend(uses, style);
}

std::string list_masks(const PlacementReport& report) {
    std::string text;
    for (std::size_t local = 0; local < report.bindings.size(); ++local) {
        const RangeSet& cpus = report.bindings[local].cpus;
        if (cpus.empty()) continue;
        text += fmt::format("process {} binding: ", local);
        for (std::uint32_t cpu = 0; cpu < report.mask_width; ++cpu) text += cpus.contains(cpu) ? '1' : '0';
        text += '\n';
    }
    return text;
}

std::string list_bindings(const PlacementReport& report, const JobPlan& plan, const std::string& host) {
    const std::string job = of_spawned_job(plan.id);
    std::string text;
    for (const RankBinding& binding : report.bindings) {
        text += fmt::format("mpiexec: rank {}{} on {}, binding: {}{}\n", binding.rank, job, host,
                            describe_binding(binding),
                            binding.gpus.empty() ? "" : ", GPU " + printable(binding.gpus));
    }
    return text;
}

}  // namespace iolaus::placement
