#include "launcher/command/views.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "launcher/insight/mpi_text.hpp"

namespace iolaus::insight {
namespace {

std::string user_name(uid_t user) {
    const passwd* entry = getpwuid(user);
    return entry != nullptr ? printable(entry->pw_name) : fmt::format("user {}", user);
}

std::string job_heading(const JobUsage& job, std::string_view of_owner = "") {
    return fmt::format("job {}{}: {}, {}: {}\n", job.pid, of_owner, job.describe_size(), show_seconds(job.wall),
                       printable(job.command));
}

std::string show_state(const RankUsage& rank) {
    const std::string name(state_name(rank.state));
    return rank.wait_status ? fmt::format("{} ({})", name, shell_status(*rank.wait_status)) : name;
}

std::string count_states(const JobUsage& job) {
    std::map<RankState, std::size_t> counts;
    for (const RankUsage& rank : job.ranks) ++counts[rank.state];
    std::vector<std::string> parts;
    parts.reserve(counts.size());
    for (const auto& [state, count] : counts) parts.push_back(fmt::format("{} {}", count, state_name(state)));
    return join(parts, ", ");
}

/// A rank at two moments.
struct RankInterval {
    const RankUsage* now = nullptr;
    const RankUsage* before = nullptr;

    Metric rate(Metric RankUsage::*metric) const {
        const auto growth = [this](Metric RankUsage::*of) {
            return std::max(0.0, *(now->*of) - (before != nullptr ? (before->*of).value_or(0) : 0));
        };
        if (!(now->*metric) || !now->wall || growth(&RankUsage::wall) <= 0) return std::nullopt;
        return growth(metric) / growth(&RankUsage::wall);
    }

    /// The MPI call that took most of the interval.
    std::string longest_call() const {
        std::map<std::string_view, double> earlier;
        if (before != nullptr) {
            for (const CallTime& call : before->mpi_detail.top_calls) earlier[call.name] = call.seconds;
        }
        CallTime longest{.name = "-"};
        for (const auto& [name, seconds] : now->mpi_detail.top_calls) {
            if (seconds - earlier[name] > longest.seconds) longest = {name, seconds - earlier[name]};
        }
        return longest.name;
    }

    Metric weight(TopOrder order) const {
        if (order == TopOrder::rank || now->state == RankState::exited) return std::nullopt;
        if (order == TopOrder::memory) return now->rss;
        return rate(order == TopOrder::cpu ? &RankUsage::cpu : &RankUsage::cpu_wait);
    }
};

Table::Row top_row(const JobUsage& job, const RankInterval& interval, bool shows_mpi, Bars bars) {
    constexpr std::size_t bar_width = 10;
    const RankUsage& rank = *interval.now;
    Table::Row row = {rank_label(rank), job.host_of(rank), show_state(rank)};
    if (rank.state == RankState::exited || rank.pid == 0) return row;
    const Metric cpu = interval.rate(&RankUsage::cpu);
    row.insert(row.end(),
               {show_cpus(rank.cpus), show_percent(cpu), show_percent(interval.rate(&RankUsage::cpu_wait))});
    if (shows_mpi) {
        // Samples can put a little more time into an interval than it had.
        const Metric mpi = std::min(interval.rate(&RankUsage::mpi), Metric(1));
        row.insert(row.end(), {show_percent(mpi), interval.longest_call()});
    }
    row.insert(row.end(),
               {show_bytes(rank.rss), show_bytes(interval.rate(&RankUsage::read)),
                show_bytes(interval.rate(&RankUsage::written)), show_bytes(interval.rate(&RankUsage::output)),
                show_percent(interval.rate(&RankUsage::paused)), draw_bar(cpu.value_or(0), bar_width, bars)});
    return row;
}

}  // namespace

void print(std::string_view text) {
    if (const int error = write_all(STDOUT_FILENO, text); error != 0)
        fail("cannot write: {}", error_text(error));
}

std::string ps_view(const JobUsage& job, uid_t owner) {
    Table table("rlrlrl");
    table.add({"RANK", "HOST", "PID", "CPUS", "CPU", "STATE"});
    for (const RankUsage& rank : job.ranks) {
        table.add({rank_label(rank), job.host_of(rank), rank.pid != 0 ? std::to_string(rank.pid) : "-",
                   show_cpus(rank.cpus), show_seconds(rank.cpu), show_state(rank)});
    }
    return job_heading(job, owner == geteuid() ? "" : " of " + user_name(owner)) + table.text();
}

std::string top_view(const JobUsage& now, const JobUsage& before, TopOrder order, Bars bars) {
    std::vector<RankInterval> intervals;
    for (const RankUsage& rank : now.ranks) {
        const std::size_t index = intervals.size();
        const bool was_there = index < before.ranks.size() && before.ranks[index].pid == rank.pid;
        intervals.push_back({.now = &rank, .before = was_there ? &before.ranks[index] : nullptr});
    }
    std::stable_sort(intervals.begin(), intervals.end(), [&](const auto& left, const auto& right) {
        return left.weight(order) > right.weight(order);
    });
    const bool shows_mpi = uses_mpi(now);
    Table table(shows_mpi ? "rlllrrrlrrrrrl" : "rlllrrrrrrrl");
    Table::Row headings = {"RANK", "HOST", "STATE", "CPUS", "CPU", "WAIT"};
    if (shows_mpi) headings.insert(headings.end(), {"MPI", "CALL"});
    headings.insert(headings.end(), {"MEMORY", "READ/s", "WRITE/s", "OUT/s", "PAUSED"});
    table.add(std::move(headings));
    for (const RankInterval& interval : intervals) table.add(top_row(now, interval, shows_mpi, bars));
    return job_heading(now) + count_states(now) + summarise_mpi_time(now) + "\n" + table.text();
}

}  // namespace iolaus::insight
