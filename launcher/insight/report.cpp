#include "launcher/insight/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/rounding.hpp"
#include "base/text.hpp"
#include "launcher/insight/mpi_text.hpp"

namespace iolaus::insight {
namespace {

constexpr std::size_t most_ranks_listed = 16;
constexpr std::size_t most_outliers = 8;
constexpr double least_outlier_score = 0.3;
constexpr std::size_t report_bar_width = 10;

struct ReportColumn {
    const char* heading;
    Metric RankUsage::*metric;
    std::string (*show)(Metric);
    double noise;  ///< a smaller difference makes no outlier
};

constexpr double mebibyte = 1 << 20;
constexpr std::array<ReportColumn, 12> report_columns = {{
    {"WALL", &RankUsage::wall, show_seconds, 0.5},
    {"CPU", &RankUsage::cpu, show_seconds, 0.1},
    {"CPU WAIT", &RankUsage::cpu_wait, show_seconds, 0.5},
    {"MPI", &RankUsage::mpi, show_seconds, 0.5},
    {"INIT", &RankUsage::init, show_seconds, 1},
    {"THREADS", &RankUsage::max_threads, show_count, 2},
    {"MEMORY", &RankUsage::max_rss, show_bytes, 16 * mebibyte},
    {"READ", &RankUsage::read, show_bytes, mebibyte},
    {"WRITTEN", &RankUsage::written, show_bytes, mebibyte},
    {"DISK WAIT", &RankUsage::disk_wait, show_seconds, 0.5},
    {"OUTPUT", &RankUsage::output, show_bytes, mebibyte},
    {"PAUSED", &RankUsage::paused, show_seconds, 0.5},
}};

using RankList = std::vector<const RankUsage*>;

/// A job that does not use MPI has no columns for it.
std::vector<ReportColumn> columns_for(const JobUsage& usage) {
    std::vector<ReportColumn> columns(report_columns.begin(), report_columns.end());
    if (uses_mpi(usage)) return columns;
    std::erase_if(columns, [](const ReportColumn& column) {
        return column.metric == &RankUsage::mpi || column.metric == &RankUsage::init;
    });
    return columns;
}

std::string show_cell(const RankUsage& rank, const ReportColumn& column) {
    // Where the kernel does not count waits for a disk, samples give an estimate.
    if (column.metric == &RankUsage::disk_wait && !rank.disk_wait && rank.blocked > 0.0) {
        return "~" + show_seconds(rank.blocked);
    }
    return column.show(rank.*column.metric);
}

std::string rank_table(const JobUsage& usage, const RankList& ranks, Bars bars) {
    double full_bar = usage.wall;
    for (const RankUsage& rank : usage.ranks) full_bar = std::max(full_bar, rank.cpu.value_or(0));
    const std::vector<ReportColumn> columns = columns_for(usage);
    Table table("rll" + std::string(columns.size(), 'r') + "l");
    Table::Row headings = {"RANK", "HOST", "CPUS"};
    for (const ReportColumn& column : columns) headings.emplace_back(column.heading);
    if (bars != Bars::none) headings.emplace_back("BUSY");
    table.add(std::move(headings));
    for (const RankUsage* rank : ranks) {
        Table::Row row = {rank_label(*rank), usage.host_of(*rank), show_cpus(rank->cpus)};
        for (const ReportColumn& column : columns) row.push_back(show_cell(*rank, column));
        row.push_back(draw_bar(rank->cpu.value_or(0) / full_bar, report_bar_width, bars));
        table.add(std::move(row));
    }
    return table.text();
}

/// The ranks for which one figure is known, from its least to its greatest.
class Distribution {
public:
    Distribution(const JobUsage& usage, const ReportColumn& column) : column_(column) {
        for (const RankUsage& rank : usage.ranks) {
            if (rank.*column.metric) ranks_.push_back(&rank);
        }
        std::stable_sort(ranks_.begin(), ranks_.end(),
                         [this](const auto* left, const auto* right) { return value(left) < value(right); });
    }

    Table::Row row(Bars bars) const {
        if (ranks_.empty()) return {column_.heading, column_.show({}), column_.show({}), column_.show({})};
        return {column_.heading,
                column_.show(least()),
                column_.show(middle()),
                column_.show(greatest()),
                greatest() > least() ? rank_label(*ranks_.back()) : "",
                draw_histogram(histogram(), bars)};
    }

    /// Records each rank's largest distance from a median, as a share of the larger of the two values.
    void score_outliers(std::map<const RankUsage*, double>& scores) const {
        for (const RankUsage* rank : ranks_) {
            const double distance = std::abs(value(rank) - middle());
            const double score = distance / std::max(value(rank), middle());
            if (distance >= column_.noise && score >= least_outlier_score)
                scores[rank] = std::max(scores[rank], score);
        }
    }

private:
    double value(const RankUsage* rank) const { return *(rank->*column_.metric); }
    double least() const { return value(ranks_.front()); }
    double middle() const { return value(ranks_[(ranks_.size() - 1) / 2]); }
    double greatest() const { return value(ranks_.back()); }

    std::vector<std::size_t> histogram() const {
        if (greatest() <= 0) return {};
        std::vector<std::size_t> counts(2 * report_bar_width);
        for (const RankUsage* rank : ranks_) {
            const double place = std::max(0.0, value(rank)) / greatest();
            ++counts[static_cast<std::size_t>(nearest_whole(place * static_cast<double>(counts.size() - 1)))];
        }
        return counts;
    }

    const ReportColumn& column_;
    RankList ranks_;
};

std::string spread_and_outliers(const JobUsage& usage, Bars bars) {
    Table table("lrrrrl");
    table.add({"", "MIN", "MEDIAN", "MAX", "AT RANK", bars == Bars::none ? "" : "RANKS, FROM 0 TO MAX"});
    std::map<const RankUsage*, double> scores;
    for (const ReportColumn& column : columns_for(usage)) {
        const Distribution spread(usage, column);
        table.add(spread.row(bars));
        spread.score_outliers(scores);
    }
    if (scores.empty()) return table.text() + "No rank stands out.\n";
    RankList outliers;
    for (const auto& [rank, score] : scores) outliers.push_back(rank);
    std::stable_sort(outliers.begin(), outliers.end(),
                     [&](const auto* left, const auto* right) { return scores[left] > scores[right]; });
    outliers.resize(std::min(outliers.size(), most_outliers));
    std::sort(outliers.begin(), outliers.end());
    const std::string cut = scores.size() > most_outliers
                                ? fmt::format(", the farthest {} of {}", most_outliers, scores.size())
                                : "";
    return table.text() + "Outliers" + cut + ":\n" + rank_table(usage, outliers, bars);
}

std::string describe_own_usage(const JobUsage& usage) {
    Metric cpu;
    Metric max_rss;
    for (const auto& [id, host] : usage.hosts) {
        if (host.proxy.cpu) cpu = cpu.value_or(0) + *host.proxy.cpu;
        max_rss = std::max(max_rss, host.proxy.max_rss);
    }
    std::string text = fmt::format("Iolaus itself used {} of CPU time and {} in mpiexec",
                                   show_seconds(usage.launcher.cpu), show_bytes(usage.launcher.max_rss));
    if (usage.hosts.size() == 1)
        text += fmt::format(", {} and {} in its proxy", show_seconds(cpu), show_bytes(max_rss));
    if (usage.hosts.size() > 1) {
        text += fmt::format(", {} in all {} proxies and {} in the largest", show_seconds(cpu),
                            usage.hosts.size(), show_bytes(max_rss));
    }
    return text + ".\n";
}

std::string describe_silent_hosts(const JobUsage& usage) {
    RangeSet silent;
    for (const RankUsage& rank : usage.ranks) {
        if (!usage.hosts.contains(rank.host)) silent.add(rank.host);
    }
    return silent.empty() ? "" : "No figures came from " + usage.name_hosts(silent) + ".\n";
}

}  // namespace

std::string figures_text(const JobUsage& usage, Bars bars) {
    RankList all;
    for (const RankUsage& rank : usage.ranks) all.push_back(&rank);
    const std::string table =
        all.size() > most_ranks_listed ? spread_and_outliers(usage, bars) : rank_table(usage, all, bars);
    return table + describe_silent_hosts(usage) + describe_mpi_time(usage);
}

std::string findings_text(const std::vector<Finding>& findings) {
    std::string text = findings.empty() ? "No findings.\n" : "Findings:\n";
    for (const Finding& finding : findings) text += "  " + finding.message + "\n";
    return text;
}

std::string report_text(const JobUsage& usage, const std::vector<Finding>& findings, int status, Bars bars) {
    return fmt::format("mpiexec: report: {}, {}, status {}\n", usage.describe_size(), show_seconds(usage.wall),
                       status) +
           figures_text(usage, bars) + describe_own_usage(usage) + findings_text(findings);
}

}  // namespace iolaus::insight
