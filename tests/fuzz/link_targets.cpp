// What other proxies send. A message that is accepted is also put to use, as far as that takes no process.
#include <cctype>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/limits.hpp"
#include "launcher/insight/control.hpp"
#include "pmi/fence.hpp"
#include "pmi/key_store.hpp"
#include "tests/fuzz/examples.hpp"
#include "tests/fuzz/targets.hpp"
#include "tree/control/messages.hpp"
#include "tree/hang_messages.hpp"
#include "tree/input_messages.hpp"
#include "tree/insight_messages.hpp"
#include "tree/link_messages.hpp"
#include "tree/name_messages.hpp"
#include "tree/placement_messages.hpp"
#include "tree/pmi_messages.hpp"
#include "tree/pmix_messages.hpp"
#include "tree/pool/messages.hpp"
#include "tree/pool/socket.hpp"
#include "tree/stage/messages.hpp"
#include "tree/torch_messages.hpp"
#include "tree/tree_messages.hpp"
#include "tree/wait_messages.hpp"

namespace iolaus::fuzz {
namespace {

void use(const RangeSet& hosts) {
    RangeSet live = RangeSet::counting(0, 8);
    live.remove(live.intersection(hosts));
    live.remove(hosts);
}

void use(const command::Prepare& prepare) {
    constexpr std::size_t most_ranks = 4096;  // a proxy refuses those for which it has no descriptors
    const JobPlan& plan = prepare.plan;
    use(plan.layout.hosts());
    for (const RankLayout::Block& block : plan.layout.cycle()) {
        if (block.hosts > planning::max_hosts) return;  // the cycle's length could overflow, and mean nothing
    }
    for (const HostId host : {root_host, plan.layout.host_of(plan.size() / 2)}) {
        const std::size_t count = plan.layout.count_on(host);
        if (count > most_ranks) continue;
        const std::vector<RankId> ranks = plan.layout.ranks_on(host);
        require(ranks.size() == count, "a host has as many ranks as it counts");
        for (const RankId rank : ranks) require(plan.layout.host_of(rank) == host, "a rank has one host");
    }
}

void use(const Setup& setup) {
    for (const Subtree& child : setup.subtree.children(setup.settings.fanout)) use(child.ids());
}

void use(const Adopt& adoption) {
    for (const Subtree& part : adoption.subtree.split(2)) use(part.ids());
}

void use(const report::HostLost& lost) {
    use(lost.cut_off);
}

void use(const Fence& fence) {
    FenceGatherer gatherer;
    const RangeSet below = RangeSet::counting(0, 4);
    for (int part = 0; part < 2; ++part) {
        if (const auto sum = gatherer.add(fence, below)) pmi::KeyStore().merge(join(sum->pieces, ""));
    }
}

template <typename Other>
void use(const Other& /*message*/) {}

template <typename... Alternatives>
void use(const std::variant<Alternatives...>& message) {
    std::visit([](const auto& chosen) { use(chosen); }, message);
}

template <typename Messages>
void receive(std::string_view body) {
    const auto message = wire::decode<Messages>(body);
    const std::string written = wire::encode(message);
    require(wire::encode(wire::decode<Messages>(written)) == written, "a message survives the wire");
    use(message);
}

/// The messages that travel one way, or both ways, on a topic.
struct MessageSet {
    Target receive;
    std::vector<std::string> (*examples)();
};

template <typename Messages>
constexpr MessageSet message_set{receive<Messages>, encoded_examples<Messages>};

/// A fence's data is a list of keys with their values.
std::vector<std::string> fence_examples() {
    pmi::KeyStore store;
    store.put(0, {.name = "key"}, "value");
    return {
        wire::encode(Fence{.name = "barrier", .hosts = {1, 2}, .arrived = 1, .data = store.take_updates()})};
}

std::vector<MessageSet> message_sets_of(Topic topic) {
    switch (topic) {
    case Topic::link: return {message_set<LinkMessage>};
    case Topic::tree: return {message_set<TreeCommand>, message_set<TreeReport>};
    case Topic::job: return {message_set<JobCommand>, message_set<JobReport>};
    case Topic::input: return {message_set<InputMessage>};
    case Topic::fence: return {{receive<Fence>, fence_examples}};
    case Topic::placement: return {message_set<PlacementMessage>};
    case Topic::pmi: return {message_set<PmiMessage>};
    case Topic::names: return {message_set<NameMessage>};
    case Topic::pmix: return {message_set<PmixMessage>};
    case Topic::pool: return {message_set<PoolMessage>};
    case Topic::torch: return {message_set<TorchMessage>};
    case Topic::wait: return {message_set<WaitMessage>};
    case Topic::insight: return {message_set<InsightMessage>};
    case Topic::control: return {message_set<control::Message>};
    case Topic::stage: return {message_set<stage::Command>, message_set<stage::Report>};
    case Topic::file_data: return {message_set<stage::DataMessage>};
    case Topic::hang: return {message_set<HangMessage>};
    }
    return {};
}

void receive_on_topic(Topic topic, std::string_view body) {
    const std::vector<MessageSet> sets = message_sets_of(topic);
    if (sets.empty()) fail("there is no such topic");
    if (sets.size() == 1 || !try_input(sets.front().receive, body)) sets.back().receive(body);
}

std::vector<Envelope> example_envelopes() {
    std::vector<Envelope> envelopes;
    for (int number = 0; number <= UINT8_MAX; ++number) {
        const auto topic = static_cast<Topic>(number);
        for (const MessageSet& set : message_sets_of(topic)) {
            for (std::string& body : set.examples())
                envelopes.push_back(
                    {.topic = topic, .to = listed_hosts, .body = std::move(body), .job = 1, .hosts = {1, 3}});
        }
    }
    return envelopes;
}

template <typename Messages>
std::vector<std::string> framed_pool_examples() {
    std::vector<std::string> examples = encoded_examples<Messages>();
    for (std::string& example : examples) example = pool::frame(wire::decode<Messages>(example));
    return examples;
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

void frames(std::string_view input) {
    std::string bytes;
    if (input.empty() || std::isalpha(static_cast<unsigned char>(input.front())) == 0)
        bytes = FrameWriter().take().payload;
    bytes += input;
    const LaneMessages messages = read_frames(bytes, bytes.size());
    require(messages == read_frames(bytes, small_read), "messages do not depend on reads");
    for (const auto& [lane, text] : messages) {
        if (!carries_envelopes(lane)) continue;
        const auto envelope = unpack_envelope(text);
        receive_on_topic(envelope.topic, envelope.body);
    }
}

void message(std::string_view input) {
    Topic topic{};
    wire::take(input, topic);
    receive_on_topic(topic, input);
}

void control_reply(std::string_view input) {
    receive<insight::ControlReply>(input);
}

std::vector<std::string> generated_seeds(std::string_view target) {
    if (target == "pool_request") return framed_pool_examples<pool::Request>();
    if (target == "pool_reply") return framed_pool_examples<pool::Reply>();
    if (target == "control_reply") return encoded_examples<insight::ControlReply>();
    std::vector<std::string> seeds;
    for (const Envelope& envelope : example_envelopes()) {
        if (target == "message") seeds.push_back(wire::encode(envelope.topic) + envelope.body);
        if (target != "frames") continue;
        FrameWriter writer;
        writer.send(Lane::out, "a line\n");
        writer.send(seeds.size() % 2 == 0 ? Lane::ordered : Lane::urgent, pack_envelope(envelope));
        writer.take();  // The target supplies the greeting.
        for (seeds.emplace_back(); !writer.idle();) {
            const Frame frame = writer.take();
            (seeds.back() += frame.header) += frame.payload;
        }
    }
    return seeds;
}

}  // namespace iolaus::fuzz
