// Serialisation of messages. Integers are varints; strings and containers carry their length.
// A struct names its members once, with IOLAUS_FIELDS. If it has is_valid(), decoding checks that too.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#define IOLAUS_FIELDS(...)            \
    auto fields() {                   \
        return std::tie(__VA_ARGS__); \
    }                                 \
    auto fields() const {             \
        return std::tie(__VA_ARGS__); \
    }

namespace iolaus::wire {

template <typename T, template <typename...> class Template>
constexpr bool is_a = false;
template <template <typename...> class Template, typename... Args>
constexpr bool is_a<Template<Args...>, Template> = true;

template <typename T>
concept TupleLike = requires {
    std::tuple_size<T>::value;
};
template <typename T>
concept HasFields = requires(T value) {
    value.fields();
};
template <typename T>
concept HasInvariant = requires(T value) {
    value.is_valid();
};
template <typename T>
concept SentAsText = requires(T value) {
    T::from_text(value.text());
};
template <typename T>
concept MapLike = requires {
    typename T::mapped_type;
};

void put_varint(std::string& out, std::uint64_t value);
void put_string(std::string& out, std::string_view text);
// These consume the front of `in`, and throw Error where it is malformed.
std::uint64_t take_varint(std::string_view& in);
/// A length may not exceed the bytes that remain, so a short message cannot make us allocate much memory.
std::size_t take_length(std::string_view& in);
[[noreturn]] void malformed();

template <typename T>
void put(std::string& out, const T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
        put_varint(out, static_cast<std::uint64_t>(value));
    } else if constexpr (std::is_same_v<T, double>) {
        put_varint(out, __builtin_bit_cast(std::uint64_t, value));
    } else if constexpr (is_a<T, std::chrono::duration>) {
        put(out, value.count());
    } else if constexpr (std::is_same_v<T, std::string>) {
        put_string(out, value);
    } else if constexpr (SentAsText<T>) {
        put_string(out, value.text());
    } else if constexpr (is_a<T, std::optional>) {
        put(out, value.has_value());
        if (value) put(out, *value);
    } else if constexpr (is_a<T, std::variant>) {
        put_varint(out, value.index());
        std::visit([&](const auto& chosen) { put(out, chosen); }, value);
    } else if constexpr (HasFields<T>) {
        put(out, value.fields());
    } else if constexpr (TupleLike<T>) {
        std::apply([&](const auto&... member) { (put(out, member), ...); }, value);
    } else if constexpr (!std::is_empty_v<T>) {
        put_varint(out, value.size());
        for (const auto& element : value) put(out, element);
    }
}

template <typename T>
void take(std::string_view& in, T& value);

template <typename Variant, std::size_t... Index>
void take_alternative(std::string_view& in, Variant& value, std::index_sequence<Index...> /*all*/) {
    const std::uint64_t index = take_varint(in);
    if (!((index == Index && (take(in, value.template emplace<Index>()), true)) || ...)) malformed();
}

template <typename T>
void take(std::string_view& in, T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
        value = static_cast<T>(take_varint(in));
    } else if constexpr (std::is_same_v<T, double>) {
        value = __builtin_bit_cast(double, take_varint(in));
    } else if constexpr (is_a<T, std::chrono::duration>) {
        value = T(static_cast<typename T::rep>(take_varint(in)));
    } else if constexpr (std::is_same_v<T, std::string>) {
        const std::size_t length = take_length(in);
        value.assign(in.substr(0, length));
        in.remove_prefix(length);
    } else if constexpr (SentAsText<T>) {
        std::string text;
        take(in, text);
        value = T::from_text(std::move(text));
    } else if constexpr (is_a<T, std::optional>) {
        value.reset();
        if (take_varint(in) != 0) take(in, value.emplace());
    } else if constexpr (is_a<T, std::variant>) {
        take_alternative(in, value, std::make_index_sequence<std::variant_size_v<T>>());
    } else if constexpr (HasFields<T>) {
        auto members = value.fields();
        take(in, members);
        if constexpr (HasInvariant<T>) {
            if (!value.is_valid()) malformed();
        }
    } else if constexpr (TupleLike<T>) {
        std::apply([&](auto&... member) { (take(in, member), ...); }, value);
    } else if constexpr (MapLike<T>) {
        value.clear();
        for (std::size_t left = take_length(in); left > 0; --left) {
            typename T::key_type key{};
            take(in, key);
            take(in, value[key]);
        }
    } else if constexpr (!std::is_empty_v<T>) {
        value.clear();
        for (std::size_t left = take_length(in); left > 0; --left) take(in, value.emplace_back());
    }
}

template <typename T>
std::string encode(const T& value) {
    std::string out;
    put(out, value);
    return out;
}

template <typename T>
T decode(std::string_view in) {
    T value{};
    take(in, value);
    if (!in.empty()) malformed();
    return value;
}

}  // namespace iolaus::wire
