// The one table of options. Parsing, help, completions and suggestions are all derived from it.
#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/hosts/limits.hpp"

namespace iolaus::options {

struct Dialect;
struct OptionsBuilder;

enum class ValueKind : std::uint8_t {
    none,  ///< a switch; its variable takes 1 or 0, yes or no, true or false, on or off
    text,  ///< `words` are only hints for completion
    file,
    directory,
    pattern,  ///< see iofwd/pattern.hpp
    choice,  ///< one of `words`, in any letter case
    optional_choice,  ///< the same, after `=` only; without one, the first word
    integer,  ///< from `least` to `most`, or one of `words`
    seconds,  ///< a decimal number
    ranks,  ///< such as 0-2,5, or one of `words`
    assignment,  ///< NAME VALUE, or NAME=VALUE
    subject,  ///< the option that -h asks about: the one before it, or the one after `=`
    singleton,  ///< a port and three more words
};

struct ValueRule {
    ValueKind kind = ValueKind::none;
    std::string_view placeholder;
    std::string_view words;  ///< separated by spaces
    std::int64_t least = 0;
    std::int64_t most = 0;
    bool may_be_empty = false;

    /// The most words that it takes after the option.
    constexpr std::size_t arity() const {
        switch (kind) {
        case ValueKind::none:
        case ValueKind::subject:
        case ValueKind::optional_choice: return 0;
        case ValueKind::assignment: return 2;
        case ValueKind::singleton: return 4;
        default: return 1;
        }
    }
};

constexpr std::int64_t most_ranks = planning::max_job_ranks;
constexpr std::int64_t most_per_host = planning::max_host_slots;
constexpr std::int64_t most_cpus_per_rank = 65'536;
constexpr std::int64_t most_seconds = INT32_MAX;

namespace takes {
constexpr ValueRule nothing;
constexpr ValueRule file{ValueKind::file, "FILE"};
constexpr ValueRule directory{ValueKind::directory, "DIR"};
constexpr ValueRule pattern{ValueKind::pattern, "PATTERN"};
constexpr ValueRule seconds{ValueKind::seconds, "SECONDS"};
constexpr ValueRule assignment{ValueKind::assignment, "NAME VALUE"};

constexpr ValueRule text(std::string_view placeholder, std::string_view hints = {}) {
    return {ValueKind::text, placeholder, hints};
}
constexpr ValueRule choice(std::string_view placeholder, std::string_view words) {
    return {ValueKind::choice, placeholder, words};
}
constexpr ValueRule integer(std::int64_t least, std::int64_t most, std::string_view words = {}) {
    return {ValueKind::integer, "N", words, least, most};
}
/// Also accepts an empty value, which a script passes when a shell variable is not set.
constexpr ValueRule or_empty(ValueRule rule) {
    rule.may_be_empty = true;
    return rule;
}
}  // namespace takes

/// What was typed after an option, converted and checked.
struct Value {
    std::string text;  ///< one of the rule's words is in lower case; of an assignment, the value
    std::string name;  ///< of an assignment
    bool on = true;  ///< only a variable can turn a switch off
    bool is_word = false;  ///< `text` is one of the rule's words
    std::int64_t number = 0;
    std::chrono::microseconds time{};

    std::uint32_t count() const { return static_cast<std::uint32_t>(number); }
};

/// Things that more than one option can decide. Two options that decide the same thing exclude each other.
namespace decides {
constexpr unsigned inheritance = 1U << 0;
constexpr unsigned block_inheritance = 1U << 1;
constexpr unsigned hosts = 1U << 2;
constexpr unsigned ranks_per_host = 1U << 3;
constexpr unsigned binding = 1U << 4;
constexpr unsigned mapping = 1U << 5;
constexpr unsigned oversubscription = 1U << 6;
constexpr unsigned label = 1U << 7;
constexpr unsigned stdout_file = 1U << 8;
constexpr unsigned stderr_file = 1U << 9;
constexpr unsigned cleanup = 1U << 10;
constexpr unsigned x11 = 1U << 11;
constexpr unsigned host_names = 1U << 12;
constexpr unsigned starter_program = 1U << 13;
constexpr unsigned bad_exit = 1U << 14;
}  // namespace decides

struct Traits {
    std::string_view variables;  ///< that give its default; the first one that is set counts
    unsigned decides = 0;
    bool per_block = false;
    bool repeatable = false;
    bool common = false;  ///< shown by --help
    bool answers = false;  ///< prints something in place of a launch; the words after it are not read
};

/// In table/, `b` is the builder and `v` the value.
struct Option {
    /// As the manual spells them, separated by spaces. Empty where only a variable exists.
    std::string_view names;
    ValueRule value;
    std::string_view help;
    /// Throws Error. Null for the options that name files of further options.
    void (*apply)(OptionsBuilder& builder, const Value& value);
    Traits traits = {};

    std::string_view name() const { return names.substr(0, names.find(' ')); }
};

struct OptionGroup {
    std::string_view title;
    std::span<const Option> options;
    std::string_view dialect;  ///< of the launcher that the options come from; empty: Hydra's and ours
};

/// For an option that asks for something that we do anyway, or that concerns only another launcher's internals.
void not_needed(OptionsBuilder& builder, const Value& value);
/// For a request that we cannot honour. Its help starts with "Ignored: ", and the rest becomes the warning.
void ignore_with_warning(OptionsBuilder& builder, const Value& value);

void set_port_range(OptionsBuilder& builder, const Value& value);

// Each is defined in table/.
OptionGroup program_options();
OptionGroup host_options();
OptionGroup starter_options();
OptionGroup placement_options();
OptionGroup stream_options();
OptionGroup staging_options();
OptionGroup supervision_options();
OptionGroup open_mpi_options();
OptionGroup open_mpi_output_options();
OptionGroup open_mpi_runtime_options();
OptionGroup intel_options();
OptionGroup pals_options();
OptionGroup information_options();

const std::vector<OptionGroup>& option_groups();

/// Dashes do not matter, nor does letter case, but for the names that are one capital. Null if unknown.
const Option* find_option(std::string_view spelling);
/// The same, but with the dialect's own meanings first.
const Option* find_option(std::string_view spelling, const Dialect& dialect);
std::string_view without_dashes(std::string_view spelling);

}  // namespace iolaus::options
