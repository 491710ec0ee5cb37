// What ranks send, and whoever finds one of our ports.
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "pmi/name_protocol.hpp"
#include "pmi/session.hpp"
#include "proxy/pmix/greeting.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/harness/idle_world_host.hpp"
#include "tree/start/handshake.hpp"
#include "tree/start/tcp_offer.hpp"

namespace iolaus::fuzz {
namespace {

/// The proxy of a job of one rank. It answers later, as a real one does.
class ObligingHost final : public harness::IdleWorldHost {
public:
    void fence(const std::string& /*name*/, const RangeSet& /*members*/, std::string data,
               std::function<void(std::string_view)> done) override {
        owed_.emplace_back([done, data] { done(data); });
    }
    void spawn(RankId /*parent*/, SpawnRequest order, std::function<void(const SpawnResult&)> done) override {
        for (const auto& command : order.commands) require(!command.arguments.empty(), "a spawn has a program");
        owed_.emplace_back([done] { done({.job_name = "child"}); });
    }
    void publish(const std::string& /*name*/, const std::string& /*port*/, OnResult done) override {
        done(true);
    }
    void unpublish(const std::string& /*name*/, OnResult done) override { done(false); }
    void lookup(const std::string& name, Finding done) override { done(name); }

    void answer() {
        while (!owed_.empty()) {
            for (const auto& answer_one : std::exchange(owed_, {})) answer_one();
        }
    }

private:
    std::vector<std::function<void()>> owed_;
};

std::string pmi_replies(std::string_view requests, std::size_t read_size) {
    ObligingHost host;
    pmi::PmiWorld world({.name = "kvs", .size = 1, .local_ranks = {0}}, host);
    std::string replies;
    pmi::PmiSession session(world, 0, [&](std::string_view text) { replies += text; });
    for (std::size_t at = 0; at < requests.size(); at += read_size)
        session.receive(requests.substr(at, read_size));
    host.answer();
    return replies;
}

}  // namespace

void pmi1(std::string_view input) {
    require(pmi_replies(input, input.size()) == pmi_replies(input, small_read),
            "replies do not depend on reads");
}

void pmi2(std::string_view input) {
    const std::string opening = "cmd=init pmi_version=2 pmi_subversion=0\n";
    pmi1(opening + std::string(input));
    // Mutation seldom keeps a length right, so each line is also sent with its own.
    std::string measured = opening;
    for (const std::string_view line : split(input, '\n'))
        measured += fmt::format("{:<6}{}", line.size(), line);
    pmi1(measured);
}

void name_request(std::string_view input) {
    pmi::NameTable table;
    while (const auto request = pmi::take_name_request(input)) {
        const std::string reply = pmi::encode_name_word(pmi::serve_name_request(table, *request));
        std::string_view unread = reply;
        require(pmi::take_name_word(unread) && unread.empty(), "a reply is one word");
    }
}

void pmix_greeting(std::string_view input) {
    const pmix::Greeting greeting = pmix::parse_greeting(input);
    if (greeting.state != pmix::Greeting::State::complete) fail("this is no client's greeting");
    std::string bytes(input);
    pmix::state_our_identity(greeting, bytes);
    require(pmix::parse_greeting(bytes).job_name == greeting.job_name, "only the identity is replaced");
    require(pmix::group_dialect(greeting.version) > 0, "every version has a dialect");
}

void handshake(std::string_view input) {
    const start::Credentials credentials{start::make_secret()};
    require(!start::ClientHandshake(credentials).answer(input, "caller"), "a caller needs the proof");
    const std::vector<std::string_view> lines = split(input, '\n');
    start::ServerHandshake listener(credentials);
    if (lines.size() < 2 || !listener.challenge(lines[0])) fail("this is not how a proxy opens");
    require(!listener.verify(lines[1]), "a listener needs the proof");
}

void records(std::string_view input) {
    for (int number = 0; number <= static_cast<int>(fastest_cipher()); ++number) {
        const auto kind = static_cast<CipherKind>(number);
        std::string sent;
        make_cipher(kind, {}, CipherRole::caller)->encrypt(input, sent);
        sent += input;

        const auto reader = make_cipher(kind, {}, CipherRole::listener);
        std::string received;
        try {
            for (std::size_t at = 0; at < sent.size(); at += small_read)
                reader->decrypt(sent.substr(at, small_read), [&](std::string_view text) { received += text; });
        } catch (const Error&) {
            require(received.size() == input.size(), "only the forgery is refused");
        }
        require(received == input, "what was encrypted arrives, and nothing else");
    }
}

void tcp_offer(std::string_view input) {
    const start::Endpoint endpoint = start::parse_offer(input).endpoint;
    require(start::Endpoint::parse(endpoint.text()).addresses == endpoint.addresses,
            "an endpoint can be passed on");
}

}  // namespace iolaus::fuzz
