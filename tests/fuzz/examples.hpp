// A valid example of every message, made from its declaration, so that seeds cannot lag the wire format.
#pragma once

#include <string>
#include <vector>

#include "base/wire.hpp"

namespace iolaus::fuzz {

/// Gives every number the value 1, and every container and optional one element.
template <typename T>
void fill(T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T> || wire::is_a<T, std::chrono::duration>) {
        value = static_cast<T>(1);
    } else if constexpr (std::is_same_v<T, std::string>) {
        value = "text";
    } else if constexpr (wire::SentAsText<T>) {
        value = T::from_text("name=text");
    } else if constexpr (wire::is_a<T, std::optional>) {
        fill(value.emplace());
    } else if constexpr (wire::is_a<T, std::variant>) {
        std::visit([](auto& chosen) { fill(chosen); }, value);
    } else if constexpr (wire::HasFields<T>) {
        auto members = value.fields();
        fill(members);
        if constexpr (wire::HasInvariant<T>) {
            if (!value.is_valid()) value = T{};
        }
    } else if constexpr (wire::TupleLike<T>) {
        std::apply([](auto&... member) { (fill(member), ...); }, value);
    } else if constexpr (wire::MapLike<T>) {
        typename T::key_type key{};
        fill(key);
        fill(value[key]);
    } else if constexpr (!std::is_empty_v<T>) {
        value.clear();
        fill(value.emplace_back());
    }
}

template <typename Messages, std::size_t Index = 0>
std::vector<std::string> encoded_examples() {
    Messages message{};
    std::vector<std::string> examples;
    if constexpr (wire::is_a<Messages, std::variant>) {
        message.template emplace<Index>();
        if constexpr (Index + 1 < std::variant_size_v<Messages>)
            examples = encoded_examples<Messages, Index + 1>();
    }
    fill(message);
    examples.push_back(wire::encode(message));
    return examples;
}

}  // namespace iolaus::fuzz
