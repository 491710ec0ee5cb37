#include "pmi/message.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace iolaus::pmi {
namespace {

Message message_of(Dialect dialect, Fields fields) {
    if (fields.empty() || fields.front().name != "cmd") return {.dialect = dialect};
    std::string command = std::move(fields.front().value);
    fields.erase(fields.begin());
    return {dialect, std::move(command), std::move(fields)};
}

std::string encode_pmi1(const Message& message) {
    std::string line = "cmd=" + message.command;
    for (const Field& field : message.fields)
        line.append(" ").append(field.name).append("=").append(field.value);
    std::replace(line.begin(), line.end(), '\n', ' ');  // a value may have come by another protocol
    line += '\n';
    return line;
}

std::string encode_pmi2(const Message& message) {
    std::string body;
    const auto append = [&](const std::string& name, const std::string& value) {
        body += name + '=';
        for (const char character : value) body.append(character == ';' ? 2 : 1, character);
        body += ';';
    };
    append("cmd", message.command);
    for (const Field& field : message.fields) append(field.name, field.value);
    return fmt::format("{:>{}}{}", body.size(), pmi2_header_length, body);
}

}  // namespace

std::optional<std::string> Message::find(std::string_view name) const {
    for (const Field& field : fields) {
        if (field.name == name) return field.value;
    }
    return std::nullopt;
}

Field parse_field(std::string_view text) {
    const std::size_t equals = text.find('=');
    if (equals == text.npos) return {std::string(text), ""};
    return {std::string(text.substr(0, equals)), std::string(text.substr(equals + 1))};
}

Message parse_pmi1(std::string_view line) {
    const std::vector<std::string_view> words = split_words(line);
    Fields fields;
    fields.reserve(words.size());
    for (const std::string_view word : words) {
        if (word.find('=') != word.npos) {
            fields.push_back(parse_field(word));
        } else if (fields.size() > 1) {
            fields.back().value.append(" ").append(word);
        }
    }
    return message_of(Dialect::pmi1, std::move(fields));
}

Message parse_pmi2(std::string_view body) {
    Fields fields;
    std::string text;
    for (std::size_t at = 0; at < body.size(); ++at) {
        if (body[at] != ';') {
            text += body[at];
        } else if (body.substr(at).starts_with(";;")) {
            text += body[++at];
        } else {
            fields.push_back(parse_field(std::exchange(text, {})));
        }
    }
    if (!text.empty()) fields.push_back(parse_field(text));
    return message_of(Dialect::pmi2, std::move(fields));
}

std::string encode(const Message& message) {
    return message.dialect == Dialect::pmi1 ? encode_pmi1(message) : encode_pmi2(message);
}

}  // namespace iolaus::pmi
