#include "launcher/insight/hang_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "launcher/insight/job_usage.hpp"

namespace iolaus::insight {
namespace {

using Positions = std::vector<const RankPosition*>;

std::string describe_position(Position position, const std::string& call) {
    switch (position) {
    case Position::exited: return "exited";
    case Position::stopped: return "stopped by a signal";
    case Position::unmeasured: return "idle, with MPI calls that cannot be seen";
    case Position::before_init: return "idle, before MPI_Init";
    case Position::outside_mpi: return "idle, outside MPI";
    case Position::in_test_loop: return "in a loop of " + call;
    default: return "in " + call;
    }
}

/// Explains the hang of one MPI world.
class HangAnalysis {
public:
    HangAnalysis(Positions ranks, std::string_view command) : ranks_(std::move(ranks)), command_(command) {
        result_.job = ranks_.front()->job;
    }

    HangExplanation explain(const std::vector<Host>& hosts) {
        list_positions(hosts);
        find_cause();
        return std::move(result_);
    }

private:
    template <typename Condition>
    RangeSet ranks_where(Condition holds) const {
        RangeSet chosen;
        for (const RankPosition* rank : ranks_) {
            if (holds(*rank)) chosen.add(rank->rank);
        }
        return chosen;
    }
    RangeSet ranks_at(Position position) const {
        return ranks_where([&](const RankPosition& rank) { return rank.position == position; });
    }
    bool is_all(const RangeSet& ranks) const { return ranks.size() == ranks_.size(); }

    /// Names the suspects, followed by the verb in the form that suits their number.
    std::string blame(const RangeSet& suspects, std::string_view singular, std::string_view plural) {
        result_.suspects = suspects;
        return fmt::format("{} {}", name_job_ranks(result_.job, suspects),
                           suspects.size() == 1 ? singular : plural);
    }

    void list_positions(const std::vector<Host>& hosts);
    void find_cause();
    std::string explain_missing_ranks();
    std::string explain_early_finalize(const RangeSet& finalizing);
    std::string explain_collectives(const RangeSet& in_collective);

    Positions ranks_;
    std::string_view command_;
    HangExplanation result_;
};

void HangAnalysis::list_positions(const std::vector<Host>& hosts) {
    struct Group {
        RangeSet ranks;
        RangeSet hosts;
    };
    std::map<std::pair<Position, std::string>, Group> groups;
    for (const RankPosition* rank : ranks_) {
        Group& group = groups[{rank->position, rank->call}];
        group.ranks.add(rank->rank);
        group.hosts.add(rank->host);
    }
    for (const auto& [place, group] : groups) {
        std::vector<std::string> names;
        for (const HostId host : group.hosts.members()) names.push_back(hosts.at(host).name);
        result_.positions.push_back(fmt::format("{} on {}: {}", name_job_ranks(result_.job, group.ranks),
                                                fold_host_names(names),
                                                describe_position(place.first, place.second)));
    }
}

void HangAnalysis::find_cause() {
    result_.suspects = ranks_where([](const RankPosition&) { return true; });
    const RangeSet finalizing = ranks_at(Position::in_finalize);
    const RangeSet in_collective = ranks_at(Position::in_collective);
    const bool some_communicate =
        !ranks_where([](const RankPosition& rank) { return rank.position > Position::in_finalize; }).empty();
    std::string& cause = result_.cause;
    if (!finalizing.empty() && some_communicate) {
        cause = explain_early_finalize(finalizing);
    } else if (cause = explain_missing_ranks(); !cause.empty()) {
        return;
    } else if (!in_collective.empty()) {
        cause = explain_collectives(in_collective);
    } else if (is_all(finalizing)) {
        cause =
            "every rank is in MPI_Finalize; complete all requests before it, and disconnect from other jobs";
    } else if (!ranks_at(Position::in_init).empty()) {
        cause =
            "MPI_Init does not return; check that the hosts reach each other over the network that MPI chose";
    } else if (!ranks_at(Position::in_file_call).empty()) {
        cause =
            "a file operation does not return; check that all ranks make each collective one, and the file "
            "system's locks";
    } else {
        cause =
            "every rank waits for another, which is a deadlock; check that each receive has a send with the "
            "same tag and communicator, and exchange with MPI_Sendrecv or MPI_Irecv, as a send may block too";
    }
}

/// Returns nothing if every rank is inside MPI.
std::string HangAnalysis::explain_missing_ranks() {
    if (const RangeSet ranks = ranks_at(Position::stopped); !ranks.empty()) {
        return blame(ranks, "is", "are") + " stopped while the others wait; find what sent the signal";
    }
    if (const RangeSet ranks = ranks_at(Position::before_init); !ranks.empty()) {
        return blame(ranks, "has", "have") + " not called MPI_Init, and the others wait; the stacks show why";
    }
    const RangeSet outside = ranks_where([](const RankPosition& rank) {
        return rank.position == Position::outside_mpi || rank.position == Position::unmeasured;
    });
    if (!outside.empty()) {
        return blame(outside, "is", "are") + " missing from the communication; the stacks show where";
    }
    if (const RangeSet ranks = ranks_at(Position::exited); !ranks.empty()) {
        return blame(ranks, "has", "have") +
               " exited while the others still wait; look for a missing send or "
               "collective there";
    }
    return {};
}

std::string HangAnalysis::explain_early_finalize(const RangeSet& finalizing) {
    const std::string fact =
        blame(finalizing, "has", "have") + " reached MPI_Finalize while the others still wait";
    const bool is_python = !ranks_where([](const RankPosition& rank) {
                                return rank.position == Position::in_finalize && rank.is_python;
                            }).empty();
    if (!is_python || command_.find("-m mpi4py") != std::string_view::npos) {
        return fact + "; look for an early exit there, which should call MPI_Abort, or for a missing send";
    }
    return fact +
           ", as after an uncaught Python exception; with python -m mpi4py SCRIPT, that ends the job at once";
}

std::string HangAnalysis::explain_collectives(const RangeSet& in_collective) {
    std::map<std::string, RangeSet> by_call;
    std::map<std::uint64_t, RangeSet> by_count;
    for (const RankPosition* rank : ranks_) {
        if (rank->position != Position::in_collective) continue;
        by_call[rank->call].add(rank->rank);
        by_count[rank->collectives].add(rank->rank);
    }
    const auto rarest = [](const auto& groups) {
        return std::min_element(groups.begin(), groups.end(), [](const auto& left, const auto& right) {
            return left.second.size() < right.second.size();
        });
    };
    if (by_call.size() > 1) {
        const auto& [call, ranks] = *rarest(by_call);
        return fmt::format(
            "ranks are in different collectives: {} in {}; all ranks of a communicator must call "
            "the same ones in the same order",
            blame(ranks, "is", "are"), call);
    }
    const std::string& call = by_call.begin()->first;
    if (!is_all(in_collective)) {
        RangeSet others = result_.suspects;
        others.remove(in_collective);
        return fmt::format("{} not reached {}; look for the send or receive that should match the call there",
                           blame(others, "has", "have"), call);
    }
    if (by_count.size() > 1) {
        const auto& [count, ranks] = *rarest(by_count);
        const std::uint64_t other =
            count == by_count.begin()->first ? by_count.rbegin()->first : by_count.begin()->first;
        return fmt::format("{} begun {} where others have begun {}; look for one that only some ranks call",
                           blame(ranks, "has", "have"), counted(count, "collective"), other);
    }
    return fmt::format(
        "every rank is in {}; check that they agree on communicator, root and counts, and that "
        "the network works",
        call);
}

}  // namespace

std::vector<HangExplanation> explain_hang(const std::vector<RankPosition>& ranks,
                                          const std::vector<Host>& hosts, std::string_view command) {
    std::map<JobId, Positions> by_job;
    for (const RankPosition& rank : ranks) by_job[rank.job].push_back(&rank);
    std::vector<HangExplanation> explanations;
    const auto is_missing = [](const RankPosition& rank) {
        return rank.position > Position::exited && rank.position <= Position::outside_mpi;
    };
    const bool is_missing_somewhere = std::any_of(ranks.begin(), ranks.end(), is_missing);
    for (auto& [job, members] : by_job) {
        const bool has_missing_rank =
            std::any_of(members.begin(), members.end(), [&](const auto* rank) { return is_missing(*rank); });
        const auto has_exited = [](const RankPosition* rank) { return rank->position == Position::exited; };
        if (std::all_of(members.begin(), members.end(), has_exited)) continue;
        explanations.push_back(HangAnalysis(std::move(members), command).explain(hosts));
        if (is_missing_somewhere && !has_missing_rank) {
            explanations.back().cause =
                name_job_ranks(job, explanations.back().suspects) + " may be waiting for a rank of another job";
        }
    }
    return explanations;
}

}  // namespace iolaus::insight
