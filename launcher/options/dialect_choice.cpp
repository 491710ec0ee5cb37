#include "launcher/options/dialect_choice.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/typed_text.hpp"

namespace iolaus::options {
namespace {

const Dialect* dialect_among(const std::vector<GivenOption>& options) {
    for (const GivenOption& given : options) {
        if (given.option->name() == "--dialect") return find_dialect(given.values.front());
    }
    return nullptr;
}

/// The dialect that the first word like --dialect names, although that word may be a program's argument.
const Dialect* dialect_in_words(const std::vector<std::string>& words) {
    for (std::size_t index = 0; index < words.size(); ++index) {
        const std::string_view word = without_dashes(words[index]);
        const std::size_t equals = word.find('=');
        if (!words[index].starts_with('-') || lower_case(word.substr(0, equals)) != "dialect") continue;
        if (equals != word.npos) return find_dialect(word.substr(equals + 1));
        if (index + 1 < words.size()) return find_dialect(words[index + 1]);
    }
    return nullptr;
}

/// Where the program starts depends on the dialect, so the words are split in the one that they seem to name.
const Dialect* dialect_of_command_line(const std::vector<std::string>& words, const Dialect& otherwise) {
    const Dialect* named = dialect_in_words(words);
    if (named == nullptr) return nullptr;
    const auto option_in = [&](const Dialect& dialect) -> const Dialect* {
        for (const GivenBlock& block : split_blocks(words, dialect, OptionSource::command_line)) {
            if (const Dialect* found = dialect_among(block.options)) return found;
        }
        return nullptr;
    };
    for (const Dialect* tried : {named, &otherwise}) {
        try {
            return option_in(*tried);
        } catch (const Error&) {
            continue;
        }
    }
    return named;  // The words are wrong in both, and the message should be that of the named one.
}

/// Hydra's -map-by takes only an object and a count.
bool has_open_mpi_mapping(const GivenOption& given) {
    if (given.option->name() != "-map-by") return false;
    const std::string policy = lower_case(given.values.front());
    return policy.find('=') != policy.npos ||
           planning::is_among(policy.substr(0, policy.find(':')), "node slot ppr seq") ||
           policy.ends_with(":span");
}

const Dialect* dialect_that_owns(const GivenOption& given) {
    if (has_open_mpi_mapping(given)) return find_dialect("openmpi");
    if (given.option->name() == "-genv" && given.values.front().starts_with("I_MPI_"))
        return find_dialect("intel");
    for (const OptionGroup& group : option_groups()) {
        for (const Option& option : group.options) {
            if (&option == given.option && !group.dialect.empty()) return find_dialect(group.dialect);
        }
    }
    for (const Dialect& dialect : dialects()) {
        if (planning::is_among(without_dashes(given.spelling), dialect.own_aliases)) return &dialect;
    }
    return nullptr;
}

}  // namespace

const Dialect* chosen_dialect(const std::vector<std::string>& arguments, const Environment& environment,
                              const std::vector<GivenOption>& site_options) {
    // A name that is no dialect's is refused when its option is applied.
    const Dialect* by_default = find_dialect(trim(environment.get("IOLAUS_DIALECT").value_or("")));
    if (by_default == nullptr) by_default = dialect_among(site_options);
    const Dialect* typed =
        dialect_of_command_line(arguments, by_default != nullptr ? *by_default : dialects().front());
    return typed != nullptr ? typed : by_default;
}

AlternativeDialect find_other_launchers_option(const std::vector<GivenBlock>& blocks) {
    for (const GivenBlock& block : blocks) {
        for (const GivenOption& given : block.options) {
            const Dialect* owner = dialect_that_owns(given);
            if (owner == nullptr) continue;
            const bool is_shared = given.option->name() == "-genv" || given.option->name() == "-map-by";
            return {is_shared ? given.spelling + " " + given.values.front() : given.spelling, owner->launcher,
                    owner->name};
        }
    }
    return {};
}

}  // namespace iolaus::options
