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

/// Looks into the arguments too, as after sh -c.
template <typename Predicate>
bool has_word(const std::vector<std::string>& command, Predicate matches) {
    return std::any_of(command.begin(), command.end(), [&](const std::string& argument) {
        const auto words = split_words(argument);
        return std::any_of(words.begin(), words.end(), matches);
    });
}

/// A false match, with an option of the program itself, only passes the variables twice.
bool asks_for_clean_environment(const std::vector<std::string>& command, const Environment& users) {
    for (const std::string prefix : {"APPTAINER_", "SINGULARITY_"}) {
        for (const char* setting : {"CLEANENV", "CONTAINALL", "COMPAT"}) {
            if (users.has(prefix + setting)) return true;
        }
    }
    return has_word(command, is_clean_environment_option);
}

/// Without set-uid, each rank gets a user namespace, and cannot read the memory or descriptors of another.
/// Open MPI notices that by itself.
void avoid_access_to_other_ranks(Environment& variables) {
    variables.set_default("MPIR_CVAR_CH4_CMA_ENABLE", "0");
    variables.set_default("UCX_POSIX_USE_PROC_LINK", "n");
}

/// Without our variables, each rank would run as a job of its own.
void keep_in_clean_environment(const Environment& users, Environment& variables) {
    Environment kept;
    for (const auto& [name, value] : variables) {
        // An mpiexec inside a rank may give PMI's variables the values that it inherited.
        const bool is_ours = users.get(name) != value || name.starts_with("PMI");
        const bool would_replace_images = name == "PATH" || name.starts_with("LD_");
        const bool would_be_evaluated = value.find_first_of("$`\\\"") != std::string::npos;
        if (!is_ours || would_replace_images || would_be_evaluated) continue;
        const std::string for_apptainer = "APPTAINERENV_" + std::string(name);
        const std::string for_singularity = "SINGULARITYENV_" + std::string(name);
        if (users.has(for_apptainer) || users.has(for_singularity)) continue;
        kept.set(for_apptainer, value);
        kept.set(for_singularity, value);
    }
    variables.merge(kept);
}

}  // namespace

bool starts_container(const std::vector<std::string>& command) {
    // Only an image that is run itself counts, since Elmer's input files end in .sif too.
    if (!command.empty() && command.front().ends_with(".sif")) return true;
    return has_word(command, [](std::string_view word) {
        const std::string_view name = word.substr(word.rfind('/') + 1);
        return name == "apptainer" || name == "singularity";
    });
}

void add_container_variables(const std::vector<std::string>& command, const Environment& users,
                             Environment& variables) {
    if (!starts_container(command)) return;
    const bool shares_namespace = users.has("APPTAINER_SHARENS") ||
                                  has_word(command, [](std::string_view word) { return word == "--sharens"; });
    if (!shares_namespace) avoid_access_to_other_ranks(variables);
    if (asks_for_clean_environment(command, users)) keep_in_clean_environment(users, variables);
}

}  // namespace iolaus
