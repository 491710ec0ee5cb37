#include "launcher/names/remote_names.hpp"

#include <sys/socket.h>

#include <array>

#include "base/tcp.hpp"
#include "base/text.hpp"
#include "pmi/name_protocol.hpp"

namespace iolaus {
namespace {

constexpr std::chrono::seconds name_server_timeout{10};

pmi::NameWords words_of(const NameRequest& request) {
    if (request.action == NameRequest::Action::publish) return {"PUBLISH", request.name, request.value};
    return {request.action == NameRequest::Action::lookup ? "LOOKUP" : "UNPUBLISH", request.name};
}

std::size_t bytes_moved(ssize_t count) {
    if (count < 0) throw Error(error_text(errno == EAGAIN ? ETIMEDOUT : errno));
    if (count == 0) fail("it closed the connection");
    return static_cast<std::size_t>(count);
}

/// Blocks. Throws Error.
std::string ask_name_server(const NameServerAddress& address, const NameRequest& request) {
    const Fd server = connect_tcp(address.host, address.port, name_server_timeout);
    for (std::string unsent = pmi::encode_name_request(words_of(request)); !unsent.empty();) {
        unsent.erase(0, bytes_moved(uninterrupted(
                            [&] { return send(server.get(), unsent.data(), unsent.size(), MSG_NOSIGNAL); })));
    }
    for (std::string received;;) {
        std::array<char, 4096> block;
        received.append(
            block.data(),
            bytes_moved(uninterrupted([&] { return recv(server.get(), block.data(), block.size(), 0); })));
        std::string_view input = received;
        if (auto word = pmi::take_name_word(input)) return *word;
    }
}

/// The value of a NameReply: a port, the empty text for success, or nothing for failure.
std::optional<std::string> meaning_of(const std::string& word, NameRequest::Action action) {
    if (action == NameRequest::Action::lookup && !word.empty()) return word;
    if (word == pmi::name_server_success) return "";
    return std::nullopt;
}

}  // namespace

NameServerAddress NameServerAddress::parse(const std::string& text) {
    const std::size_t colon = text.find(':', text.starts_with('[') ? text.find(']') : 0);
    std::string host = text.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
    const auto port = colon == text.npos ? pmi::default_name_server_port
                                         : parse_number<std::uint16_t>(text.substr(colon + 1)).value_or(0);
    if (host.empty() || port == 0) {
        fail("-nameserver takes HOST or HOST:PORT, with a port from 1 to 65535, not '{}'", text);
    }
    return {host, port};
}

void RemoteNames::ask(const NameRequest& request, OnReply done) {
    struct Outcome {
        std::string word;
        std::string error;
    };
    const auto outcome = std::make_shared<Outcome>();
    worker_.run(
        [outcome, request, address = address_] {
            try {
                outcome->word = ask_name_server(address, request);
            } catch (const std::exception& error) {
                outcome->error = error.what();
            }
        },
        [this, outcome, action = request.action, done = std::move(done)] {
            if (!outcome->error.empty()) {
                core_.say(fmt::format(
                    "no answer from the name server at {}:{}: {}; is iolaus-nameserver running there?",
                    address_.host, address_.port, outcome->error));
            }
            done(meaning_of(outcome->word, action));
        });
}

}  // namespace iolaus
