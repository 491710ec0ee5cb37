#include "launcher/options/parameters.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/options/cli11.hpp"

namespace iolaus::options {
namespace {

bool matches_one_of(std::string_view name, std::string_view patterns) {
    const auto all = split_words(patterns);
    return std::any_of(all.begin(), all.end(), [&](std::string_view pattern) {
        if (pattern.ends_with('*')) return name.starts_with(pattern.substr(0, pattern.size() - 1));
        return pattern.starts_with('*') ? name.ends_with(pattern.substr(1)) : name == pattern;
    });
}

/// Returns null for a harmless name, and for one that is not the launcher's.
const Option* find_in_table(const ParameterTable& table, std::string_view name) {
    for (const ParameterTable::Alias& alias : table.aliases) {
        if (matches_one_of(name, alias.names)) return find_option(alias.option);
    }
    const auto has_name = [&](const Option& row) { return matches_one_of(name, row.names); };
    const auto row = std::find_if(table.rows.begin(), table.rows.end(), has_name);
    if (row == table.rows.end()) return nullptr;
    return row->apply == ignore_with_warning && matches_one_of(name, table.harmless) ? nullptr : &*row;
}

const Option* find_parameter(std::string_view variable) {
    if (!variable.starts_with("OMPI_") && !variable.starts_with("P") && !variable.starts_with("I_"))
        return nullptr;
    for (const ParameterTable& table : {open_mpi_parameters(), intel_parameters(), pals_parameters()}) {
        for (const std::string_view prefix : split_words(table.prefixes)) {
            if (variable.starts_with(prefix)) return find_in_table(table, variable.substr(prefix.size()));
        }
    }
    return nullptr;
}

/// Keeps one setting of each variable: the last of those with the highest precedence.
class ParameterCollector {
public:
    void add(std::string_view variable, std::string_view value, OptionSource source,
             const FileLine& line = {}) {
        const Option* option = find_parameter(variable);
        if (option == nullptr) return;
        if (source == OptionSource::other_variable && is_set_by_slurm(value))
            source = OptionSource::default_variable;
        GivenOption& kept = by_variable_[std::string(variable)];
        if (kept.option == nullptr || kept.source <= source) {
            kept = {option, std::string(variable), {std::string(trim(value))}, source, line, true};
        }
    }

    void add_option(const GivenOption& given, std::vector<std::string>& warnings) {
        const std::string_view option = given.option->name();
        if (option != "--mca" && option != "-genv" && option != "-env" && option != "-x") return;
        const std::string& first = given.values.front();
        const std::size_t equals = first.find('=');
        if (given.values.size() == 1 && equals == std::string::npos) return;
        const std::string name = (option == "--mca" ? "OMPI_MCA_" : "") + first.substr(0, equals);
        const std::string value = given.values.size() > 1 ? given.values.back() : first.substr(equals + 1);
        if (option == "-env" && find_parameter(name) != nullptr) {
            const auto [earlier, is_new] = of_blocks_.try_emplace(name, value);
            if (!is_new && earlier->second != value && differing_.insert(name).second) {
                warnings.push_back(
                    fmt::format("{} differs between the blocks; the last value holds for all", name));
            }
        }
        add(name, value, given.source == OptionSource::site ? given.source : OptionSource::parameter,
            given.line);
    }

    std::vector<GivenOption> take() {
        std::vector<GivenOption> found;
        for (auto& [variable, given] : by_variable_) {
            if (given.values.front().empty()) continue;
            // An option without a value is given if its parameter is on.
            if (given.option->names.starts_with('-') && given.option->value.arity() == 0) {
                if (parse_switch(given.values.front()) == false) continue;
                given.values.clear();
            }
            found.push_back(std::move(given));
        }
        return found;
    }

private:
    std::map<std::string, GivenOption> by_variable_;
    std::map<std::string, std::string> of_blocks_;
    std::set<std::string> differing_;
};

}  // namespace

std::vector<GivenOption> find_parameters(const std::vector<GivenBlock>& blocks, const Environment& environment,
                                         OptionLineReader& reader, std::vector<std::string>& warnings) {
    ParameterCollector collector;
    for (const std::string_view name : split_words(reader.dialect->parameter_files)) {
        const std::string path = fmt::format("{}/{}", environment.get("HOME").value_or(""), name);
        if (access(path.c_str(), F_OK) != 0) continue;
        reader.read(path, {}, [&](const std::vector<std::string>& words, const FileLine& line) {
            const std::vector<std::string> option = as_mca_option(words, line);
            collector.add("OMPI_MCA_" + option[1], option[2], OptionSource::default_variable, line);
        });
    }
    for (const auto& [name, value] : environment) collector.add(name, value, OptionSource::other_variable);
    for (const GivenBlock& block : blocks) {
        for (const GivenOption& given : block.options) collector.add_option(given, warnings);
    }
    return collector.take();
}

std::vector<std::string> as_mca_option(const std::vector<std::string>& words, const FileLine& line) {
    const std::string text = join(words, " ");
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos) fail("{}expected NAME = VALUE", line.prefix());
    const std::string_view whole = text;
    return {"--mca", std::string(trim(whole.substr(0, equals))), std::string(trim(whole.substr(equals + 1)))};
}

}  // namespace iolaus::options
