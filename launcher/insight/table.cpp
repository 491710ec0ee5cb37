#include "launcher/insight/table.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/rounding.hpp"
#include "base/text.hpp"

namespace iolaus::insight {

constexpr const char* unknown_metric = "unknown";

std::string show_seconds(Metric seconds) {
    if (!seconds) return unknown_metric;
    if (*seconds < 10) return fmt::format("{:.2f}s", *seconds);
    if (*seconds < 600) return fmt::format("{:.1f}s", *seconds);
    const long whole = nearest_whole(*seconds);
    if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
    return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

std::string show_bytes(Metric bytes) {
    if (!bytes) return unknown_metric;
    constexpr std::array units = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    std::size_t unit = 0;
    for (; *bytes >= 1000 && unit + 1 < units.size(); ++unit) *bytes /= 1024;
    return fmt::format("{:.{}f}{}", *bytes, unit > 0 && *bytes < 10 ? 1 : 0, units[unit]);
}

std::string show_count(Metric count) {
    return count ? fmt::format("{:.0f}", *count) : unknown_metric;
}

std::string show_percent(Metric share) {
    return share ? fmt::format("{:.0f}%", *share * 100) : unknown_metric;
}

std::string show_cpus(const RangeSet& cpus) {
    return cpus.empty() ? unknown_metric : cpus.text();
}

Bars bars_for(int fd) {
    if (isatty(fd) == 0) return Bars::none;
    for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
        const char* locale = std::getenv(name);
        if (locale == nullptr || *locale == '\0') continue;
        return lower_case(locale).find(".utf") != std::string::npos ? Bars::blocks : Bars::ascii;
    }
    return Bars::ascii;
}

std::string draw_bar(double share, std::size_t width, Bars style) {
    if (style == Bars::none || !(share > 0)) return "";
    std::string bar;
    for (long left = nearest_whole(std::min(share, 1.0) * static_cast<double>(width)); left > 0; --left) {
        bar += style == Bars::blocks ? "▇" : "#";
    }
    return bar;
}

std::string draw_histogram(const std::vector<std::size_t>& counts, Bars style) {
    constexpr std::array blocks = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇"};
    constexpr std::array letters = {" ", ".", ":", "-", "=", "+", "*", "#"};
    if (style == Bars::none || counts.empty()) return "";
    const std::size_t most = std::max<std::size_t>(1, *std::max_element(counts.begin(), counts.end()));
    std::string picture;
    for (const std::size_t count : counts) {
        // Rounded up, so that one odd rank among thousands still shows.
        const std::size_t height = (count * (blocks.size() - 1) + most - 1) / most;
        picture += (style == Bars::blocks ? blocks : letters)[height];
    }
    return picture;
}

void Table::add(Row row) {
    for (std::string& cell : row) cell = printable(cell);
    rows_.push_back(std::move(row));
}

std::string Table::text() const {
    std::vector<std::size_t> widths(alignment_.size());
    for (const Row& row : rows_) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            widths.at(column) = std::max(widths.at(column), row[column].size());
        }
    }
    std::string text;
    for (const Row& row : rows_) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            const std::string padding(widths[column] - row[column].size(), ' ');
            text += (alignment_[column] == 'r' ? padding + row[column] : row[column] + padding) + "  ";
        }
        text.erase(text.find_last_not_of(' ') + 1);
        text += '\n';
    }
    return text;
}

}  // namespace iolaus::insight
