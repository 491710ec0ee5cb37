#include "launcher/insight/why.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "launcher/insight/mpi_text.hpp"
#include "launcher/insight/rank_statistics.hpp"
#include "launcher/insight/report.hpp"

namespace iolaus::insight {
namespace {

/// Returns where every rank is if the job has hung, and otherwise nothing.
std::vector<RankPosition> hung_positions(const JobUsage& usage, const HostProfiles& profiles) {
    const auto is_answered = [&](const RankUsage& rank) { return profiles.contains(rank.host); };
    if (!std::all_of(usage.ranks.begin(), usage.ranks.end(), is_answered)) return {};
    std::vector<RankPosition> positions;
    bool is_any_stuck = false;
    for (const auto& [host, profile] : profiles) {
        if (profile.progress == HostProgress::active) return {};
        is_any_stuck |= profile.progress == HostProgress::waiting;
        for (RankPosition position : profile.positions) {
            position.host = host;
            positions.push_back(std::move(position));
        }
    }
    const auto any_is = [&](Position place) {
        return std::any_of(positions.begin(), positions.end(),
                           [&](const RankPosition& rank) { return rank.position == place; });
    };
    // Ranks that loop over MPI_Test may be communicating, so they count as hung only if some rank is idle.
    const bool polls_an_idle_rank =
        any_is(Position::in_test_loop) && (any_is(Position::outside_mpi) || any_is(Position::stopped));
    return is_any_stuck || polls_an_idle_rank ? positions : std::vector<RankPosition>();
}

/// A share from a hundred samples is off by several points, and among many ranks some are off by much more.
bool is_within_sampling_error(const Finding& imbalance, const JobUsage& usage, const HostProfiles& profiles) {
    const Ranks peers = those(measured_ranks(usage), [&](const RankUsage& rank) {
        return rank.job == imbalance.job && wall_of(rank) > 0;
    });
    const Ranks blamed =
        those(peers, [&](const RankUsage& rank) { return imbalance.ranks.contains(rank.rank); });
    if (blamed.empty()) return false;  // the finding rests on CPU times, which are exact
    const auto share_of = [](const RankUsage& rank) {
        return std::min(1.0, (*rank.mpi - rank.mpi_detail.in_file_calls) / wall_of(rank));
    };
    const double usual = mean(peers, share_of);
    // The largest of N errors is about the square root of 2 ln N standard deviations. This adds a margin.
    const double squared_deviations = 4 + 2 * static_cast<double>(std::bit_width(peers.size()));
    return std::none_of(blamed.begin(), blamed.end(), [&](const RankUsage* rank) {
        const double variance = usual * (1 - usual) / static_cast<double>(profiles.at(rank->host).samples + 1);
        const double distance = usual - share_of(*rank);
        return distance * distance >= squared_deviations * variance;
    });
}

}  // namespace

std::map<HostId, HostUsage> take_profiled_usage(HostProfiles& profiles) {
    std::map<HostId, HostUsage> usage;
    for (auto& [host, profile] : profiles) usage[host] = std::move(profile.usage);
    return usage;
}

std::vector<Finding> diagnose_watch(JobUsage& usage, const HostProfiles& profiles,
                                    const std::vector<Host>& hosts) {
    usage.wall = 0;
    for (const RankUsage& rank : usage.ranks) usage.wall = std::max(usage.wall, wall_of(rank));
    usage.hangs = explain_hang(hung_positions(usage, profiles), hosts, usage.command);
    std::vector<Finding> findings = find_problems(usage);
    std::erase_if(findings, [&](const Finding& finding) {
        return finding.kind == "imbalance" && is_within_sampling_error(finding, usage, profiles);
    });
    // Hangs are listed first. Their wording is cautious, as a few seconds prove less than --hang-timeout.
    for (std::size_t index = 0; index < usage.hangs.size(); ++index) {
        findings[index].message = fmt::format("the job looks hung, with no progress in {}: {}",
                                              show_seconds(usage.wall), usage.hangs[index].cause);
    }
    return findings;
}

std::string why_text(const JobUsage& usage, const std::vector<Finding>& findings) {
    std::string text = fmt::format("job {}: {}, watched for {}: {}\n", usage.pid, usage.describe_size(),
                                   show_seconds(usage.wall), printable(usage.command));
    text += figures_text(usage, Bars::none) + findings_text(findings);
    if (!usage.hangs.empty()) text += "Where the ranks are:\n";
    for (const HangExplanation& hang : usage.hangs) {
        for (const std::string& position : hang.positions) text += "  " + position + "\n";
    }
    return text;
}

}  // namespace iolaus::insight
