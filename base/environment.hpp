// Environment variables: this process's own, and those meant for a child.
//
// Modules give a user hundreds of variables, and each rank adds a few. So copies share one block of text, and
// hold only their changes to it.
#pragma once

#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace iolaus {

class Environment {
public:
    using Variable = std::pair<std::string_view, std::string_view>;  ///< a name and its value
    class Iterator;

    Environment() = default;
    Environment(std::initializer_list<Variable> variables);
    static Environment of_this_process();
    /// "NAME=value", each ended by a null character. Of two with the same name the first counts, as in getenv.
    static Environment from_text(std::string text);
    std::string text() const;

    std::optional<std::string> get(std::string_view name) const;
    bool has(std::string_view name) const { return find(name).has_value(); }
    void set(std::string_view name, std::string_view value) { changes_[std::string(name)] = value; }
    /// Sets the variable unless it has a value, so that the user's setting wins.
    void set_default(std::string_view name, std::string_view value);
    void unset(std::string_view name) { changes_[std::string(name)].reset(); }
    /// Copies every variable of `overrides`, replacing those of the same name.
    void merge(const Environment& overrides);
    /// Moves the changes into the shared text, so that copies are cheap.
    void compact() {
        if (!changes_.empty()) *this = from_text(text());
    }
    /// The variables whose names `is_kept` accepts. Copies of the result are cheap.
    Environment filter(const std::function<bool(std::string_view name)>& is_kept) const;

    /// In the order of their names.
    Iterator begin() const;
    Iterator end() const;

private:
    struct Block {
        std::string text;
        std::vector<Variable> variables;  ///< sorted; they point into the text
    };
    /// A name without a value has been unset.
    using Changes = std::map<std::string, std::optional<std::string>, std::less<>>;

    std::span<const Variable> shared() const;
    std::optional<std::string_view> find(std::string_view name) const;

    std::shared_ptr<const Block> block_;
    Changes changes_;
};

class Environment::Iterator {
public:
    using iterator_category = std::input_iterator_tag;
    using value_type = Variable;
    using difference_type = std::ptrdiff_t;
    using pointer = void;
    using reference = Variable;

    Variable operator*() const;
    Iterator& operator++();
    bool operator==(const Iterator& other) const {
        return shared_.size() == other.shared_.size() && change_ == other.change_;
    }

private:
    friend class Environment;
    Iterator(std::span<const Variable> shared, Changes::const_iterator change, Changes::const_iterator last);
    bool is_at_change() const;
    void pass_name();
    void pass_unset_names();

    std::span<const Variable> shared_;  ///< those still to come
    Changes::const_iterator change_;
    Changes::const_iterator changes_end_;
};

}  // namespace iolaus
