#include "launcher/options/precedence.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace iolaus::options {
namespace {

bool conflict(const GivenOption& one, const GivenOption& other) {
    if (one.option == other.option) return true;
    // Parameters such as I_MPI_PIN_DOMAIN and I_MPI_PIN_ORDER complete each other.
    if (one.is_parameter && other.is_parameter) return false;
    return (one.option->traits.decides & other.option->traits.decides) != 0;
}

[[noreturn]] void refuse_duplicate(const GivenOption& later, const GivenOption& given) {
    const std::string place = (later.line.path ? later : given).line.prefix();
    if (later.option != given.option) {
        fail("{}duplicate setting: give only one of {} and {}", place, given.spelling, later.spelling);
    }
    const bool is_mapping = given.option->traits.decides == decides::mapping;
    fail("{}duplicate setting: {} is given twice{}", place, given.spelling,
         is_mapping ? "; under --dialect openmpi each block may have its own" : "");
}

/// Returns false if one of `chosen`, whose precedence is no lower, overrides or repeats `given`.
bool is_new(const GivenOption& given, const std::vector<const GivenOption*>& chosen, const Dialect& dialect) {
    for (const GivenOption* later : chosen) {
        if (!conflict(*later, given)) continue;
        const bool is_same = later->option == given.option;
        // A file continues the command line's last block, so its -n is a second one and not a default.
        const bool continues_block = given.option->traits.per_block && given.source == OptionSource::file;
        if (later->source > given.source && !continues_block) return false;
        if (is_same && later->values == given.values) return false;
        if (later->is_parameter || given.is_parameter) return false;
        if (!dialect.last_repeat_wins) refuse_duplicate(*later, given);
        if (is_same || dialect.last_conflict_wins) return false;
    }
    return true;
}

}  // namespace

std::vector<Setting> choose_settings(const std::vector<GivenBlock>& blocks, const Dialect& dialect) {
    std::vector<Setting> settings;
    for (std::size_t index = 0; index < blocks.size(); ++index) {
        for (const GivenOption& given : blocks[index].options) settings.push_back({&given, index});
    }
    const auto is_weaker = [](const Setting& one, const Setting& other) {
        return one.given->source < other.given->source;
    };
    std::stable_sort(settings.begin(), settings.end(), is_weaker);

    std::vector<Setting> kept;
    std::vector<const GivenOption*> global_choices;
    std::vector<std::vector<const GivenOption*>> block_choices(blocks.size());
    for (auto setting = settings.rbegin(); setting != settings.rend(); ++setting) {
        const Traits& traits = setting->given->option->traits;
        auto& chosen = traits.per_block ? block_choices[setting->block] : global_choices;
        if (!traits.repeatable) {
            if (!is_new(*setting->given, chosen, dialect)) continue;
            chosen.push_back(setting->given);
        }
        kept.push_back(*setting);
    }
    std::reverse(kept.begin(), kept.end());
    return kept;
}

}  // namespace iolaus::options
