#include "launcher/insight/timeline_svg.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/rounding.hpp"
#include "launcher/insight/html_text.hpp"
#include "launcher/insight/table.hpp"

namespace iolaus::insight {
namespace {

struct UseStyle {
    const char* name;
    const char* colour;
};
/// By TimeUse. The colours stay distinct for readers who are colour-blind.
constexpr std::array<UseStyle, time_use_count> use_styles = {{{"computing", "#0072b2"},
                                                              {"in MPI", "#f0b429"},
                                                              {"waiting for a CPU", "#c8401a"},
                                                              {"waiting for disk", "#009e73"},
                                                              {"waiting for output", "#cc79a7"},
                                                              {"idle", "#cfd4da"}}};

constexpr std::size_t plot_columns = 200;
constexpr std::size_t most_rank_rows = 32;
constexpr std::size_t most_named_rows = 8;
// In pixels.
constexpr std::size_t label_width = 160;
constexpr std::size_t plot_width = 800;
constexpr std::size_t axis_height = 26;
constexpr std::size_t row_gap = 2;
constexpr std::size_t group_gap = 12;

using RankSpan = std::span<const RankUsage>;

std::string label_of(RankSpan ranks) {
    if (ranks.size() == 1) return "rank " + rank_label(ranks.front());
    // A label may end in the rank's attempt, for which there is room only once.
    const std::string first = rank_label(ranks.front());
    return fmt::format("{}\u2013{}", first.substr(0, first.find(' ')), rank_label(ranks.back()));
}

/// Ranks that a finding singles out. They get rows of their own, as a shared row would hide them.
std::vector<RankSpan> named_ranks(const JobUsage& usage, const std::vector<Finding>& findings) {
    std::vector<RankSpan> rows;
    for (const RankUsage& rank : usage.ranks) {
        const auto names_it = [&](const Finding& finding) {
            return finding.job == rank.job && finding.ranks.contains(rank.rank) &&
                   finding.ranks.size() <= most_named_rows;
        };
        if (rows.size() < most_named_rows && std::any_of(findings.begin(), findings.end(), names_it))
            rows.emplace_back(&rank, 1);
    }
    return rows;
}

/// The outline of steps with these heights, which are percentages.
std::string step_path(const std::vector<double>& heights) {
    std::string path = "M0 0";
    long level = 0;
    for (std::size_t column = 0; column < heights.size(); ++column) {
        const long height = nearest_whole(std::min(100.0, heights[column]));
        if (std::exchange(level, height) != height) path += fmt::format("H{}V{}", column, height);
    }
    return path + fmt::format("H{}V0z", heights.size());
}

/// A round number of seconds, minutes, hours or days that divides the axis into at most ten parts.
double tick_interval(double seconds) {
    for (const double interval :
         {0.01, 0.02, 0.05, 0.1,  0.2,   0.5,   1.,    2.,    5.,     10.,    20.,   30.,
          60.,  120., 300., 600., 1200., 1800., 3600., 7200., 10800., 21600., 43200.}) {
        if (seconds <= 10 * interval) return interval;
    }
    return 86400 * static_cast<double>(static_cast<long>(seconds / 864000) + 1);
}

std::string tick_label(double time, double interval) {
    if (interval >= 86400) return fmt::format("{:g} d", time / 86400);
    if (interval >= 3600) return fmt::format("{:g} h", time / 3600);
    return interval >= 60 ? fmt::format("{:g} min", time / 60) : fmt::format("{:g} s", time);
}

class TimelinePicture {
public:
    TimelinePicture(const JobUsage& usage, const JobTimeline& timeline)
        : usage_(usage), timeline_(timeline), seconds_(std::max(usage.wall, 0.01)) {}

    void add_row(RankSpan ranks, const std::string& label, std::size_t height);
    void add_gap() { top_ += group_gap; }
    std::string finish() const;

private:
    std::string tooltip(RankSpan ranks, const std::string& label, const std::vector<TimeShares>& columns) const;

    const JobUsage& usage_;
    const JobTimeline& timeline_;
    double seconds_;
    std::string rows_;
    std::size_t top_ = 0;
};

std::string TimelinePicture::tooltip(RankSpan ranks, const std::string& label,
                                     const std::vector<TimeShares>& columns) const {
    RangeSet hosts;
    for (const RankUsage& rank : ranks) hosts.add(rank.host);
    std::string text = html_text(label + " on " + usage_.name_hosts(hosts), 200);
    for (std::size_t use = 0; use < time_use_count; ++use) {
        double sum = 0;
        for (const TimeShares& column : columns) sum += column[use];
        text += fmt::format("\n{}: {}", use_styles[use].name, show_percent(sum / plot_columns));
    }
    return text;
}

void TimelinePicture::add_row(RankSpan ranks, const std::string& label, std::size_t height) {
    const std::vector<TimeShares> columns = timeline_.mean_of(ranks, seconds_, plot_columns);
    // Each use is drawn from the bottom of the row, behind those that come before it.
    std::vector<double> heights(plot_columns);
    std::string areas;
    std::string last_path = step_path(heights);
    for (std::size_t use = 0; use < time_use_count; ++use) {
        for (std::size_t column = 0; column < plot_columns; ++column)
            heights[column] += 100 * columns[column][use];
        const std::string path = step_path(heights);
        if (std::exchange(last_path, path) != path)
            areas.insert(0, fmt::format(R"(<path fill="{}" d="{}"/>)", use_styles[use].colour, path));
    }
    rows_ += fmt::format(R"(<g><title>{}</title><text x="{}" y="{}" text-anchor="end">{}</text>)",
                         tooltip(ranks, label, columns), label_width - 8, top_ + height / 2 + 4, label);
    rows_ += fmt::format("<g transform=\"translate({} {}) scale({} {})\">{}</g></g>\n", label_width,
                         top_ + height, plot_width / plot_columns, static_cast<double>(height) / -100, areas);
    top_ += height + row_gap;
}

std::string TimelinePicture::finish() const {
    constexpr std::size_t right_margin = 30;
    std::string axis;
    const double interval = tick_interval(seconds_);
    for (int tick = 0; tick * interval <= seconds_; ++tick) {
        const long x = nearest_whole(label_width + tick * interval / seconds_ * plot_width);
        axis += fmt::format(
            R"(<path stroke="#888" d="M{0} {1}v5"/><text x="{0}" y="{2}" text-anchor="middle">{3}</text>)", x,
            top_, top_ + axis_height - 6, tick_label(tick * interval, interval));
    }
    return fmt::format(
        "<svg viewBox=\"0 0 {} {}\" role=\"img\" aria-label=\"Ranks against time\">\n{}{}\n</svg>\n",
        label_width + plot_width + right_margin, top_ + axis_height, rows_, axis);
}

}  // namespace

std::string timeline_figure(const JobUsage& usage, const std::vector<Finding>& findings,
                            const JobTimeline& timeline) {
    constexpr std::size_t tall_row = 44;
    constexpr std::size_t short_row = 14;
    constexpr std::size_t usual_height = 450;
    const RankSpan all = usage.ranks;
    const std::size_t per_row = (all.size() + most_rank_rows - 1) / most_rank_rows;
    TimelinePicture picture(usage, timeline);
    if (per_row > 1) {
        picture.add_row(all, "all ranks", tall_row);
        picture.add_gap();
        const std::vector<RankSpan> named = named_ranks(usage, findings);
        for (const RankSpan rank : named) picture.add_row(rank, label_of(rank), short_row);
        if (!named.empty()) picture.add_gap();
    }
    for (std::size_t first = 0; first < all.size(); first += per_row) {
        const RankSpan ranks = all.subspan(first, std::min(per_row, all.size() - first));
        picture.add_row(ranks, label_of(ranks), std::clamp(usual_height / all.size(), short_row, tall_row));
    }
    std::string html = "<p class=legend>";
    for (const auto& [name, colour] : use_styles)
        html += fmt::format(R"(<span><i style="background:{}"></i>{}</span> )", colour, name);
    html += "</p>\n" + picture.finish() + "<p class=note>";
    html +=
        "A row's height is divided as its time was. It is blank where no rank ran, or where a host sent "
        "nothing.";
    if (per_row > 1) html += fmt::format(" Each of the lower rows is the mean of {} ranks.", per_row);
    return html + "</p>\n";
}

}  // namespace iolaus::insight
