#include "base/environment.hpp"

#include <algorithm>

#include "base/temporary_variable.hpp"
#include "base/text.hpp"

namespace iolaus {
namespace {

constexpr auto variable_name = &Environment::Variable::first;

void append_variable(std::string& text, const Environment::Variable& variable) {
    (text.append(variable.first) += '=').append(variable.second) += '\0';
}

}  // namespace

Environment::Environment(std::initializer_list<Variable> variables) {
    for (const auto& [name, value] : variables) set_default(name, value);
}

Environment Environment::of_this_process() {
    std::string text;
    for (const std::string_view entry : permanent_variables()) text.append(entry) += '\0';
    return from_text(std::move(text));
}

Environment Environment::from_text(std::string text) {
    const auto block = std::make_shared<Block>();
    block->text = std::move(text);
    std::vector<Variable>& variables = block->variables;
    for (const std::string_view entry : split(block->text, '\0')) {
        const std::size_t equals = entry.find('=');
        if (equals != entry.npos) variables.emplace_back(entry.substr(0, equals), entry.substr(equals + 1));
    }
    if (!std::ranges::is_sorted(variables, {}, variable_name))
        std::ranges::stable_sort(variables, {}, variable_name);
    const auto has_same_name = [](const Variable& one, const Variable& other) {
        return one.first == other.first;
    };
    variables.erase(std::unique(variables.begin(), variables.end(), has_same_name), variables.end());
    Environment environment;
    environment.block_ = block;
    return environment;
}

std::string Environment::text() const {
    std::string text;
    for (const Variable variable : *this) append_variable(text, variable);
    return text;
}

std::optional<std::string> Environment::get(std::string_view name) const {
    return std::optional<std::string>(find(name));
}

void Environment::set_default(std::string_view name, std::string_view value) {
    if (!has(name)) set(name, value);
}

void Environment::merge(const Environment& overrides) {
    for (const auto [name, value] : overrides) set(name, value);
}

Environment Environment::filter(const std::function<bool(std::string_view)>& is_kept) const {
    std::string text;
    for (const Variable variable : *this) {
        if (is_kept(variable.first)) append_variable(text, variable);
    }
    return from_text(std::move(text));
}

std::span<const Environment::Variable> Environment::shared() const {
    return block_ ? block_->variables : std::span<const Variable>();
}

std::optional<std::string_view> Environment::find(std::string_view name) const {
    if (const auto changed = changes_.find(name); changed != changes_.end()) return changed->second;
    const std::span<const Variable> variables = shared();
    const auto found = std::ranges::lower_bound(variables, name, {}, variable_name);
    if (found == variables.end() || found->first != name) return std::nullopt;
    return found->second;
}

Environment::Iterator Environment::begin() const {
    return {shared(), changes_.begin(), changes_.end()};
}

Environment::Iterator Environment::end() const {
    return {{}, changes_.end(), changes_.end()};
}

Environment::Iterator::Iterator(std::span<const Variable> shared, Changes::const_iterator change,
                                Changes::const_iterator last)
    : shared_(shared), change_(change), changes_end_(last) {
    pass_unset_names();
}

Environment::Variable Environment::Iterator::operator*() const {
    return is_at_change() ? Variable(change_->first, *change_->second) : shared_.front();
}

Environment::Iterator& Environment::Iterator::operator++() {
    pass_name();
    pass_unset_names();
    return *this;
}

bool Environment::Iterator::is_at_change() const {
    return change_ != changes_end_ && (shared_.empty() || change_->first <= shared_.front().first);
}

void Environment::Iterator::pass_name() {
    const std::string_view name = is_at_change() ? (change_++)->first : shared_.front().first;
    if (!shared_.empty() && shared_.front().first == name) shared_ = shared_.subspan(1);
}

void Environment::Iterator::pass_unset_names() {
    while (is_at_change() && !change_->second) pass_name();
}

}  // namespace iolaus
