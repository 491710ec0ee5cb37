#include "launcher/hosts/dialect_warning.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/planner.hpp"

namespace iolaus::planning {
namespace {

/// A host file that is a pipe cannot be read a second time.
bool can_be_read_again(const std::string& path) {
    struct stat status {};
    return path.empty() || (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode));
}

bool has_fixed_size(const Options& options) {
    const auto has_count = [](const BlockOptions& block) {
        return block.app.ranks > 0 && !block.names_hosts();
    };
    return options.bare_capital_n == 0 && std::all_of(options.blocks.begin(), options.blocks.end(), has_count);
}

}  // namespace

std::string dialect_warning(const Options& options, const Environment& environment, const RankLayout& layout,
                            const std::vector<Host>& hosts, bool has_one_host) {
    constexpr RankId most_compared = 10'000;
    const AlternativeDialect& reading = options.alternative_dialect;
    if (!reading.parse || (has_one_host && has_fixed_size(options))) return {};
    if (!std::all_of(options.files_read.begin(), options.files_read.end(), can_be_read_again) ||
        !can_be_read_again(options.hosts.file) || !can_be_read_again(options.hosts.rank_file)) {
        return {};
    }
    std::string difference;
    try {
        Planner other(reading.parse(), environment);
        const RankLayout its_layout = other.plan_first_job().layout;
        if (its_layout.size() != layout.size()) {
            difference = fmt::format("start {}, not {}", counted(its_layout.size(), "rank"), layout.size());
        }
        for (RankId rank = 0; difference.empty() && rank < std::min(layout.size(), most_compared); ++rank) {
            const std::string& ours = hosts[layout.host_of(rank)].name;
            const std::string& its = other.hosts()[its_layout.host_of(rank)].name;
            if (its != ours) difference = fmt::format("run rank {} on {}, not {}", rank, its, ours);
        }
    } catch (const Error&) {
        return {};  // The command line is invalid in that dialect.
    }
    if (difference.empty()) return {};
    return fmt::format(
        "{} is an option of {}, which would {}; add --dialect {} for that, or --dialect hydra for this",
        reading.option, reading.launcher, difference, reading.dialect);
}

}  // namespace iolaus::planning
