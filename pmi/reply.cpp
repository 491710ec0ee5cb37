#include "pmi/reply.hpp"

#include <algorithm>

namespace iolaus::pmi {

void Reply::fail(std::string_view reason, Fields fields) const {
    constexpr std::size_t longest_reason = 400;  // older clients read lines of 1024 bytes
    std::string text(reason.substr(0, longest_reason));
    // No client can read its dialect's separators in a value.
    const bool is_pmi1 = opening_.dialect == Dialect::pmi1;
    const std::string_view separators = is_pmi1 ? " =\n" : ";";
    std::replace_if(
        text.begin(), text.end(), [&](char character) { return separators.find(character) != separators.npos; },
        '_');
    fields.push_back({is_pmi1 ? "msg" : "errmsg", std::move(text)});
    send(1, fields);
}

void Reply::send(int code, const Fields& fields) const {
    if (!*writer_) return;
    Message message = opening_;
    message.fields.push_back({"rc", std::to_string(code)});
    message.fields.insert(message.fields.end(), fields.begin(), fields.end());
    (*writer_)(encode(message));
}

}  // namespace iolaus::pmi
