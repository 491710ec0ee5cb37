// Environment variables: this process's own, and those meant for a child.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/wire.hpp"

namespace iolaus {

class Environment {
public:
    using Variables = std::map<std::string, std::string, std::less<>>;

    Environment() = default;
    Environment(std::initializer_list<Variables::value_type> variables) : variables_(variables) {}
    static Environment of_this_process();

    std::optional<std::string> get(std::string_view name) const;
    bool has(std::string_view name) const { return variables_.contains(name); }
    void set(const std::string& name, std::string value) { variables_[name] = std::move(value); }
    /// Sets the variable unless it has a value, so that the user's setting wins.
    void set_default(const std::string& name, std::string value) {
        variables_.try_emplace(name, std::move(value));
    }
    void unset(const std::string& name) { variables_.erase(name); }
    /// Copies every variable of `overrides`, replacing those of the same name.
    void merge(const Environment& overrides);

    auto begin() const { return variables_.begin(); }
    auto end() const { return variables_.end(); }

    IOLAUS_FIELDS(variables_)

private:
    Variables variables_;
};

}  // namespace iolaus
