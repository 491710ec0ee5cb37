// What ranks and other proxies send. A stream must mean the same however it is cut into reads.
#include <cctype>
#include <vector>

#include "base/error.hpp"
#include "pmi/fence.hpp"
#include "pmi/name_protocol.hpp"
#include "pmi/session.hpp"
#include "tests/fuzz/targets.hpp"
#include "tree/input_messages.hpp"
#include "tree/insight_messages.hpp"
#include "tree/job_messages.hpp"
#include "tree/link_messages.hpp"
#include "tree/name_messages.hpp"
#include "tree/placement_messages.hpp"
#include "tree/pmi_messages.hpp"
#include "tree/pmix_messages.hpp"
#include "tree/wait_messages.hpp"

namespace iolaus::fuzz {
namespace {

constexpr std::size_t small_read = 7;

/// The proxy of a job of one rank. It answers later, as a real one does.
class ObligingHost final : public pmi::WorldHost {
public:
    std::uint32_t app_of(RankId /*rank*/) override { return 0; }
    std::optional<std::string> provided_value(RankId /*asker*/, const std::string& /*key*/) override {
        return {};
    }
    void initialised(RankId /*rank*/) override {}
    void finalized(RankId /*rank*/) override {}
    void aborted(RankId /*rank*/, int /*code*/, const std::string& /*last_words*/) override {}
    void set_in_barrier(RankId /*rank*/, bool /*in_barrier*/) override {}
    void fence(const std::string& /*name*/, const RangeSet& /*members*/, std::string data,
               std::function<void(std::string_view)> done) override {
        owed_.emplace_back([done, data] { done(data); });
    }
    void spawn(RankId /*parent*/, const pmi::SpawnOrder& order,
               std::function<void(const pmi::SpawnOutcome&)> done) override {
        for (const auto& command : order.commands) require(!command.arguments.empty(), "a spawn has a program");
        owed_.emplace_back([done] { done({.job_name = "child"}); });
    }
    void publish(const std::string& /*name*/, const std::string& /*port*/, Verdict done) override {
        done(true);
    }
    void unpublish(const std::string& /*name*/, Verdict done) override { done(false); }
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

template <typename Messages>
void reread(std::string_view body) {
    const std::string written = wire::encode(wire::decode<Messages>(body));
    require(wire::encode(wire::decode<Messages>(written)) == written, "a message survives the wire");
}

void read_body(Topic topic, std::string_view body) {
    switch (topic) {
    case Topic::link: return reread<LinkMessage>(body);
    case Topic::job:
        if (!try_input(reread<Command>, body)) reread<Report>(body);
        return;
    case Topic::input: return reread<InputMessage>(body);
    case Topic::fence: return reread<Fence>(body);
    case Topic::placement: return reread<PlacementMessage>(body);
    case Topic::pmi: return reread<PmiMessage>(body);
    case Topic::names: return reread<NameMessage>(body);
    case Topic::pmix: return reread<PmixMessage>(body);
    case Topic::wait: return reread<WaitMessage>(body);
    case Topic::insight: return reread<InsightMessage>(body);
    }
    fail("there is no such topic");
}

using LaneMessages = std::vector<std::pair<Lane, std::string>>;

LaneMessages read_frames(std::string_view bytes, std::size_t read_size) {
    LaneMessages messages;
    FrameReader reader;
    for (std::size_t at = 0; at < bytes.size(); at += read_size) {
        reader.feed(bytes.substr(at, read_size),
                    [&](Lane lane, std::string text) { messages.emplace_back(lane, std::move(text)); });
    }
    return messages;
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

void frames(std::string_view input) {
    std::string bytes;
    if (input.empty() || std::isalpha(static_cast<unsigned char>(input.front())) == 0)
        FrameWriter().take(bytes, 0);
    bytes += input;
    const LaneMessages messages = read_frames(bytes, bytes.size());
    require(messages == read_frames(bytes, small_read), "messages do not depend on reads");
    for (const auto& [lane, text] : messages) {
        if (lane != Lane::urgent && lane != Lane::ordered) continue;
        const auto envelope = wire::decode<Envelope>(text);
        read_body(envelope.topic, envelope.body);
    }
}

void message(std::string_view input) {
    Topic topic{};
    wire::take(input, topic);
    read_body(topic, input);
}

}  // namespace iolaus::fuzz
