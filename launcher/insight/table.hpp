// Figures as people read them: with units, in columns, and as bars.
#pragma once

#include <string>
#include <vector>

#include "base/text.hpp"
#include "tree/insight_messages.hpp"

namespace iolaus::insight {

// Each gives "unknown" for an empty figure.
std::string show_seconds(Metric seconds);
std::string show_bytes(Metric bytes);
std::string show_count(Metric count);
std::string show_percent(Metric share);
std::string show_cpus(const RangeSet& cpus);

enum class Bars { none, ascii, blocks };

/// None unless the descriptor is a terminal; blocks if the locale is UTF-8.
Bars bars_for(int fd);
/// A bar that is `width` columns long for a share of 1.
std::string draw_bar(double share, std::size_t width, Bars style);
/// One column for each count, the higher the larger.
std::string draw_histogram(const std::vector<std::size_t>& counts, Bars style);

class Table {
public:
    using Row = std::vector<std::string>;

    /// `alignment` has an 'l' or an 'r' for each column. The last column is never padded on its right.
    explicit Table(std::string alignment) : alignment_(std::move(alignment)) {}
    /// Control characters in the cells are escaped.
    void add(Row row);
    std::string text() const;

private:
    std::string alignment_;
    std::vector<Row> rows_;
};

}  // namespace iolaus::insight
