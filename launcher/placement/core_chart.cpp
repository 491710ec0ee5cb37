#include "launcher/placement/core_chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/text.hpp"

namespace iolaus::placement {
namespace {

struct CellStyle {
    std::string_view mark;
    std::string_view colour;  ///< an SGR parameter
    std::string_view sample;
    std::string_view meaning;
};

/// In the order of CoreUse.
constexpr std::array<CellStyle, 6> cell_styles = {{
    {".", "2", ".", "idle"},
    {"x", "2", "x", "not allowed"},
    {"#", "35", "#", "another job's"},
    {"", "32", "[N]", "cores of rank N"},
    {"*", "33", "*", "shared"},
    {"!", "1;31", "!", "more threads than CPUs"},
}};

/// A list of ranks that would need wider cells is replaced by their count.
constexpr std::size_t max_cell_width = 12;
/// Cells are widened to this if the chart then needs no more rows.
constexpr std::size_t preferred_cell_width = 3;

const CellStyle& style_of(CoreUse use) {
    return cell_styles.at(static_cast<std::size_t>(use));
}

std::string colourise(std::string_view text, std::string_view colour, const ChartStyle& style) {
    return style.colour ? fmt::format("\033[{}m{}\033[0m", colour, text) : std::string(text);
}

std::size_t cores_in(const MapSection& section) {
    std::size_t cores = 0;
    for (const CoreRun& run : section.runs) cores += run.cores;
    return cores;
}

struct ChartRow {
    std::string heading;  ///< "package 0 numa 1", on a section's first row
    std::uint32_t first_core = 0;
    std::uint32_t last_core = 0;
    std::vector<CoreRun> runs;
};

/// Cuts the sections into rows of equal lengths, with at most `max_cores` each.
std::vector<ChartRow> cut_into_rows(const std::vector<MapSection>& sections, std::size_t max_cores) {
    std::vector<ChartRow> rows;
    for (const MapSection& section : sections) {
        const std::size_t row_count = (cores_in(section) + max_cores - 1) / max_cores;
        std::string heading = fmt::format("package {}", section.package);
        if (section.numa) heading += fmt::format(" numa {}", *section.numa);
        std::uint32_t core = section.first_core;
        std::size_t cores_left_in_row = 0;
        for (const CoreRun& run : section.runs) {
            for (std::uint32_t left = run.cores; left > 0;) {
                if (cores_left_in_row == 0) {
                    rows.push_back({.heading = std::exchange(heading, ""), .first_core = core});
                    cores_left_in_row = (cores_in(section) + row_count - 1) / row_count;
                }
                const auto cores = static_cast<std::uint32_t>(std::min<std::size_t>(left, cores_left_in_row));
                rows.back().runs.push_back({cores, run.use, run.local_ranks});
                left -= cores;
                cores_left_in_row -= cores;
                core += cores;
                rows.back().last_core = core - 1;
            }
        }
    }
    return rows;
}

class CoreChart {
public:
    CoreChart(const std::vector<MapSection>& sections, const std::vector<RankId>& ranks,
              const ChartStyle& style)
        : ranks_(ranks), style_(style) {
        const auto rows_at = [&](std::size_t cell_width) {
            return cut_into_rows(sections, cores_per_row(sections, cell_width));
        };
        rows_ = rows_at(cell_width_);
        while (cell_width_ < max_cell_width && !labels_fit()) rows_ = rows_at(++cell_width_);
        while (cell_width_ < preferred_cell_width && rows_at(cell_width_ + 1).size() == rows_.size())
            rows_ = rows_at(++cell_width_);
    }

    std::string draw() const {
        std::size_t heading_width = 0;
        std::size_t range_width = 0;
        for (const ChartRow& row : rows_) {
            heading_width = std::max(heading_width, row.heading.size());
            range_width = std::max(range_width, core_range(row).size());
        }
        std::string text;
        for (const ChartRow& row : rows_) {
            text += fmt::format("  {:{}}  {:{}}  ", row.heading, heading_width, core_range(row), range_width);
            for (const CoreRun& run : row.runs) text += draw_run(run, &run == &row.runs.back());
            text += '\n';
        }
        return text;
    }

private:
    static std::string core_range(const ChartRow& row) {
        if (row.first_core == row.last_core) return fmt::format("core {}", row.first_core);
        return fmt::format("cores {}-{}", row.first_core, row.last_core);
    }

    /// A row holds a whole section if it fits, or else a power of two, which splits the fewest boxes.
    std::size_t cores_per_row(const std::vector<MapSection>& sections, std::size_t cell_width) const {
        constexpr std::string_view widest_label = "  package 10  cores 100-199  ";
        constexpr std::string_view numa_label = " numa 10";
        const std::size_t margin = widest_label.size() + (sections.front().numa ? numa_label.size() : 0);
        const std::size_t max_cores =
            std::max<std::size_t>(1, (style_.columns - std::min(style_.columns, margin)) / cell_width);
        const auto fits = [&](const MapSection& section) { return cores_in(section) <= max_cores; };
        return std::all_of(sections.begin(), sections.end(), fits) ? max_cores : std::bit_floor(max_cores);
    }

    std::string label_of(const CoreRun& run) const {
        std::string label = job_ranks(run.local_ranks, ranks_) + std::string(style_of(run.use).mark);
        if (label.size() + 2 <= std::max<std::size_t>(max_cell_width, run.cores * cell_width_)) return label;
        return counted(run.local_ranks.size(), "rank") + std::string(style_of(run.use).mark);
    }

    bool labels_fit() const {
        const auto fits = [&](const CoreRun& run) {
            return run.local_ranks.empty() || label_of(run).size() + 2 <= run.cores * cell_width_;
        };
        return std::all_of(rows_.begin(), rows_.end(), [&](const ChartRow& row) {
            return std::all_of(row.runs.begin(), row.runs.end(), fits);
        });
    }

    std::string draw_run(const CoreRun& run, bool is_last) const {
        const CellStyle& cell_style = style_of(run.use);
        if (!run.local_ranks.empty()) {
            std::string inside = label_of(run);
            inside.resize(std::max(inside.size() + 2, run.cores * cell_width_) - 2, run.cores > 1 ? '=' : ' ');
            return colourise("[" + inside + "]", cell_style.colour, style_);
        }
        std::string cells;
        for (std::uint32_t core = 0; core < run.cores; ++core)
            cells += fmt::format("{:^{}}", cell_style.mark, cell_width_);
        if (is_last) cells.erase(cells.find_last_not_of(' ') + 1);
        return colourise(cells, cell_style.colour, style_);
    }

    const std::vector<RankId>& ranks_;
    const ChartStyle& style_;
    std::size_t cell_width_ = 1;  ///< columns for each core
    std::vector<ChartRow> rows_;
};

}  // namespace

std::string job_ranks(const RangeSet& local_ranks, const std::vector<RankId>& ranks) {
    RangeSet ids;
    for (const std::uint32_t local : local_ranks.members()) ids.add(ranks.at(local));
    return ids.text();
}

std::string draw_cores(const std::vector<MapSection>& sections, const std::vector<RankId>& ranks,
                       const ChartStyle& style) {
    return sections.empty() ? "" : CoreChart(sections, ranks, style).draw();
}

std::string draw_legend(const std::vector<CoreUse>& uses, const ChartStyle& style) {
    std::vector<std::string> entries;
    for (const CoreUse use : {CoreUse::used, CoreUse::shared, CoreUse::overloaded, CoreUse::idle,
                              CoreUse::other_job, CoreUse::forbidden}) {
        if (use != CoreUse::used && std::find(uses.begin(), uses.end(), use) == uses.end()) continue;
        const CellStyle& cell_style = style_of(use);
        entries.push_back(
            fmt::format("{} {}", colourise(cell_style.sample, cell_style.colour, style), cell_style.meaning));
    }
    return join(entries, "   ") + "\n";
}

std::string emphasise(const std::string& text, const ChartStyle& style) {
    return colourise(text, "1", style);
}

}  // namespace iolaus::placement
