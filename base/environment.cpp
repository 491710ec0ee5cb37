#include "base/environment.hpp"

#include "base/temporary_variable.hpp"

namespace iolaus {

Environment Environment::of_this_process() {
    Environment environment;
    for (const std::string_view text : permanent_variables()) {
        const std::size_t equals = text.find('=');
        if (equals == std::string_view::npos) continue;
        environment.variables_.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
    return environment;
}

std::optional<std::string> Environment::get(std::string_view name) const {
    const auto found = variables_.find(name);
    if (found == variables_.end()) return std::nullopt;
    return found->second;
}

void Environment::merge(const Environment& overrides) {
    for (const auto& [name, value] : overrides) variables_[name] = value;
}

}  // namespace iolaus
