#include "proxy/container_command.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace iolaus {
namespace {

bool is_clean_environment_option(std::string_view word) {
    if (word.starts_with("--")) {
        word = word.substr(0, word.find('='));
        return word == "--cleanenv" || word == "--containall" || word == "--compat";
    }
    return word.starts_with('-') && word.find_first_of("eC") != std::string_view::npos;
}

/// A false match, with an option of the program itself, only passes the variables twice.
bool asks_for_clean_environment(const std::vector<std::string>& command, const Environment& users) {
    for (const std::string prefix : {"APPTAINER_", "SINGULARITY_"}) {
        for (const char* setting : {"CLEANENV", "CONTAINALL", "COMPAT"}) {
            if (users.has(prefix + setting)) return true;
        }
    }
    return std::any_of(command.begin(), command.end(), [](const std::string& argument) {
        const auto words = split_words(argument);  // as after sh -c
        return std::any_of(words.begin(), words.end(), is_clean_environment_option);
    });
}

}  // namespace

bool starts_container(const std::vector<std::string>& command) {
    return std::any_of(command.begin(), command.end(), [](const std::string& argument) {
        return argument.ends_with(".sif") || argument.find("apptainer") != std::string::npos ||
               argument.find("singularity") != std::string::npos;
    });
}

void keep_variables_in_container(const std::vector<std::string>& command, const Environment& users,
                                 Environment& variables) {
    if (!starts_container(command) || !asks_for_clean_environment(command, users)) return;
    Environment kept;
    for (const auto& [name, value] : variables) {
        // An mpiexec inside a rank may give PMI's variables the values that it inherited.
        const bool is_ours = users.get(name) != value || name.starts_with("PMI");
        const bool would_replace_images = name == "PATH" || name.starts_with("LD_");
        const bool would_be_evaluated = value.find_first_of("$`\\\"") != std::string::npos;
        if (!is_ours || would_replace_images || would_be_evaluated) continue;
        if (users.has("APPTAINERENV_" + name) || users.has("SINGULARITYENV_" + name)) continue;
        kept.set("APPTAINERENV_" + name, value);
        kept.set("SINGULARITYENV_" + name, value);
    }
    variables.merge(kept);
}

}  // namespace iolaus
