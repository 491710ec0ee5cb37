#include "launcher/options/command_line.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/options/suggestions.hpp"

namespace iolaus::options {
namespace {

constexpr std::string_view block_separator = ":";

bool has_its_values(const GivenOption& given) {
    const ValueRule& rule = given.option->value;
    if (given.values.size() >= rule.arity()) return true;
    return rule.kind == ValueKind::assignment && !given.values.empty() &&
           given.values.front().find('=') != std::string::npos;
}

/// Options copied from a web page or a PDF often start with an en dash, an em dash or a minus sign.
bool starts_with_typeset_dash(std::string_view word) {
    return word.starts_with("\u2013") || word.starts_with("\u2014") || word.starts_with("\u2212");
}

bool has_attached_number(std::string_view word) {
    return word.size() > 2 && word[1] != '-' && word.find_first_not_of("0123456789", 2) == word.npos;
}

class BlockSplitter {
public:
    BlockSplitter(std::span<const std::string> words, const Dialect& dialect, OptionSource source,
                  FileLine line)
        : rest_(words), dialect_(dialect), source_(source), line_(std::move(line)) {}

    std::vector<GivenBlock> split() {
        std::vector<GivenBlock> blocks;
        blocks.push_back(read_block());
        while (!rest_.empty()) {
            take();  // the separator
            check_block_count(blocks.size() + 1, line_);
            blocks.push_back(read_block());
        }
        return blocks;
    }

private:
    const std::string& take() {
        const std::string& word = rest_.front();
        rest_ = rest_.subspan(1);
        return word;
    }

    bool next_is_option() const {
        return !rest_.empty() && (rest_.front().starts_with('-') || starts_with_typeset_dash(rest_.front()));
    }

    GivenBlock read_block() {
        GivenBlock block;
        while (next_is_option()) {
            const std::string& word = take();
            if (word == "--") break;
            const bool is_attached = dialect_.takes_attached_numbers && has_attached_number(word);
            block.options.push_back(read_option(is_attached ? std::string(word).insert(2, "=") : word));
            if (block.options.back().option->traits.answers) rest_ = {};
        }
        while (!rest_.empty() && rest_.front() != block_separator) block.command.push_back(take());
        return block;
    }

    GivenOption read_option(const std::string& word) {
        const std::size_t equals = word.find('=');
        GivenOption given{nullptr, word.substr(0, equals), {}, source_, line_};
        given.option = find_option(given.spelling, dialect_);
        if (given.option == nullptr) fail("{}{}", line_.prefix(), explain_unknown_option(given.spelling));

        const ValueRule& rule = given.option->value;
        if (equals != word.npos) {
            if (rule.kind == ValueKind::none) fail("{}{} takes no value", line_.prefix(), given.spelling);
            given.values.push_back(word.substr(equals + 1));
        } else if (const Option* help = help_that_follows()) {
            return {help, given.spelling, {std::string(given.option->name())}, source_, line_};
        }
        while (!has_its_values(given)) {
            if (rest_.empty()) fail("{}{} needs {} after it", line_.prefix(), given.spelling, rule.placeholder);
            given.values.push_back(take());
        }
        return given;
    }

    /// `-OPTION -h` asks for help about that option.
    const Option* help_that_follows() const {
        const Option* next = next_is_option() ? find_option(rest_.front()) : nullptr;
        return next != nullptr && next->name() == "-h" ? next : nullptr;
    }

    std::span<const std::string> rest_;
    const Dialect& dialect_;
    OptionSource source_;
    FileLine line_;
};

std::optional<GivenOption> from_variable(const Option& option, const Environment& environment) {
    for (const std::string_view name : split_words(option.traits.variables)) {
        const std::string value(trim(environment.get(name).value_or("")));
        if (value.empty()) continue;
        const bool means_no_limit = name == "MPIEXEC_TIMEOUT" && value == "-1";
        const bool is_default = name.starts_with("IOLAUS_") || is_set_by_slurm(value);
        return GivenOption{&option,
                           std::string(name),
                           {means_no_limit ? "0" : value},
                           is_default ? OptionSource::default_variable : OptionSource::variable};
    }
    return std::nullopt;
}

}  // namespace

std::string FileLine::prefix() const {
    return path ? fmt::format("{}:{}: ", *path, number) : "";
}

std::vector<GivenBlock> split_blocks(const std::vector<std::string>& words, const Dialect& dialect,
                                     OptionSource source, const FileLine& line) {
    return BlockSplitter(words, dialect, source, line).split();
}

void check_block_count(std::size_t count, const FileLine& line) {
    if (count <= planning::max_blocks) return;
    fail("{}more than the limit of {} blocks; give ranks that run the same program one block, with -n",
         line.prefix(), planning::max_blocks);
}

bool is_set_by_slurm(std::string_view value) {
    return value == "slurm" || value == "--external-launcher";
}

std::vector<GivenOption> options_from_variables(const Environment& environment) {
    std::vector<GivenOption> found;
    for (const OptionGroup& group : option_groups()) {
        for (const Option& option : group.options) {
            if (auto given = from_variable(option, environment)) found.push_back(std::move(*given));
        }
    }
    return found;
}

}  // namespace iolaus::options
