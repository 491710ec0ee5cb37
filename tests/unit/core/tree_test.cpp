// Layouts, frames, routing and fences, with no process.
#include <gtest/gtest.h>

#include <list>
#include <random>

#include "base/error.hpp"
#include "proxy/fence_relay.hpp"
#include "tree/subtree.hpp"

namespace iolaus {
namespace {

TEST(RankLayout, AgreesWithAWalkOfItsEntries) {
    std::mt19937 random(3);
    for (int trial = 0; trial < 300; ++trial) {
        RankLayout layout;
        std::vector<HostId> cycle;
        for (auto entries = 1 + random() % 6; entries > 0; --entries) {
            const HostId host = random() % 4;
            const std::uint32_t slots = 1 + random() % 3;
            layout.append(host, slots);
            cycle.insert(cycle.end(), slots, host);
        }
        layout.set_size(1 + random() % 40);
        std::map<HostId, std::vector<RankId>> expected;
        RangeSet used;
        for (RankId rank = 0; rank < layout.size(); ++rank) {
            ASSERT_EQ(layout.host_of(rank), cycle[rank % cycle.size()]);
            expected[layout.host_of(rank)].push_back(rank);
            used.add(layout.host_of(rank));
        }
        for (HostId host = 0; host < 5; ++host) {
            ASSERT_EQ(layout.ranks_on(host), expected[host]);
            ASSERT_EQ(layout.count_on(host), expected[host].size());
        }
        ASSERT_EQ(layout.hosts(), used);
    }
}

using Delivery = std::pair<Lane, std::string>;

std::vector<Delivery> read_frames(std::string_view bytes, std::size_t step) {
    FrameReader reader;
    std::vector<Delivery> messages;
    for (std::size_t at = 0; at < bytes.size(); at += step) {
        reader.feed(bytes.substr(at, step),
                    [&](Lane lane, std::string message) { messages.emplace_back(lane, message); });
    }
    return messages;
}

std::string take_frames(FrameWriter& writer, std::size_t most = SIZE_MAX) {
    std::string bytes;
    for (; most > 0 && !writer.idle(); --most) {
        const Frame frame = writer.take();
        bytes.append(frame.header).append(frame.payload);
    }
    return bytes;
}

TEST(Frames, UrgentMessagesOvertakeALargeOneInAnySplit) {
    const std::string large(3 * largest_frame, 'x');
    FrameWriter writer;
    writer.send(Lane::out, large);
    std::string bytes = take_frames(writer, 2);
    writer.send(Lane::out, "");
    writer.send(Lane::urgent, "stop");
    bytes += take_frames(writer);
    EXPECT_TRUE(writer.idle());
    for (const std::size_t step : {1, 3, 4097, 1 << 20}) {
        EXPECT_EQ(read_frames(bytes, step),
                  (std::vector<Delivery>{{Lane::urgent, "stop"}, {Lane::out, large}, {Lane::out, ""}}));
    }
}

std::string refusal_of(const std::string& bytes) {
    try {
        read_frames(bytes, 7);
    } catch (const Error& error) {
        return error.what();
    }
    return "";
}

TEST(Frames, RefuseOtherVersionsAndOtherProtocols) {
    EXPECT_EQ(refusal_of("iolaus-link 9.9\n"),
              "it runs Iolaus 9.9, and we run " IOLAUS_VERSION "; install one version on all hosts");
    EXPECT_EQ(refusal_of(std::string(100, 'x')), "what it sent is not Iolaus's protocol");
    EXPECT_EQ(refusal_of("iolaus-link " IOLAUS_VERSION "\n\x01\xff\xff\xff"), "it sent a malformed frame");
    EXPECT_EQ(refusal_of("iolaus-link " IOLAUS_VERSION "\n\x09..."), "it sent a malformed frame");
}

TEST(Envelope, KeepsItsAddressAndRefusesATruncatedOne) {
    const std::string message = pack_envelope({Topic::wait, 70'000, the_launcher, true, "body"});
    const Envelope envelope = unpack_envelope(message);
    EXPECT_EQ(std::tie(envelope.topic, envelope.from, envelope.to, envelope.urgent, envelope.body),
              std::make_tuple(Topic::wait, 70'000U, the_launcher, true, "body"));
    EXPECT_THROW(unpack_envelope(""), Error);
    EXPECT_THROW(unpack_envelope(message.substr(5)), Error);
}

TEST(Messages, ThatBreakAnInvariantAreMalformed) {
    EXPECT_THROW(wire::decode<RankLayout::Block>(wire::encode(RankLayout::Block{.hosts = 1, .each = 0})),
                 Error);
    EXPECT_THROW(wire::decode<Subtree>(wire::encode(Subtree{})), Error);
    EXPECT_THROW(wire::decode<RangeSet>(wire::encode(std::vector<RangeSet::Range>{{4, 5}, {1, 2}})), Error);
}

/// Proxies joined by wires that the test pumps.
class SmallTree : public testing::Test {
protected:
    static constexpr HostId size = 12;

    struct Wire {
        FrameWriter writer;
        FrameReader reader;
        std::function<void(Envelope)> arrive;
    };
    struct Node {
        Node(HostId id, FrameWriter& parent)
            : router(id, parent, [this](const Envelope& envelope) {
                  envelope.topic == Topic::fence ? fences.receive(envelope) : received.push_back(envelope.body);
              }) {}
        Router router;
        FenceRelay fences{router};
        std::vector<std::string> received;
    };

    SmallTree() {
        Wire& top = wires.emplace_back();
        top.arrive = [this](const Envelope& envelope) { launcher_received.push_back(envelope.body); };
        grow({0, std::vector<Host>(size)}, top);
    }

    void grow(const Subtree& subtree, Wire& up) {
        Node& node = nodes.try_emplace(subtree.top, subtree.top, up.writer).first->second;
        for (const Subtree& child : subtree.children(2)) {
            Wire& down = wires.emplace_back();
            Wire& back = wires.emplace_back();
            down.arrive = [this, id = child.top](Envelope envelope) {
                nodes.at(id).router.route_from_parent(std::move(envelope));
            };
            back.arrive = [&node](Envelope envelope) { node.router.route_from_below(std::move(envelope)); };
            node.router.add_child(child.top, child.ids(), down.writer);
            grow(child, back);
        }
    }

    void pump() {
        while (!std::all_of(wires.begin(), wires.end(), [](const Wire& wire) { return wire.writer.idle(); })) {
            for (Wire& wire : wires) {
                wire.reader.feed(take_frames(wire.writer), [&](Lane /*lane*/, const std::string& message) {
                    wire.arrive(unpack_envelope(message));
                });
            }
        }
    }

    std::list<Wire> wires;
    std::map<HostId, Node> nodes;
    std::vector<std::string> launcher_received;
};

TEST_F(SmallTree, EveryAddressIsReachedOnceFromAnywhere) {
    for (auto& [from, node] : nodes) {
        for (HostId to = 0; to < size; ++to)
            node.router.route_from_below({.topic = Topic::pmi, .to = to, .body = "one"});
        node.router.route_from_below({.topic = Topic::pmi, .to = all_hosts, .body = "all"});
        node.router.route_from_below({.topic = Topic::pmi, .to = the_launcher, .body = "up"});
    }
    pump();
    EXPECT_EQ(launcher_received.size(), size);
    for (const auto& [id, node] : nodes) {
        EXPECT_EQ(std::count(node.received.begin(), node.received.end(), "one"), size);
        EXPECT_EQ(std::count(node.received.begin(), node.received.end(), "all"), size);
    }
}

TEST_F(SmallTree, FencesOfOneNameCompleteInOrderAndOnlyWhenAllHaveEntered) {
    const RangeSet hosts = {2, 3, 11};
    std::map<HostId, std::vector<std::string>> results;
    for (const HostId host : hosts.members()) {
        EXPECT_TRUE(results.empty());
        for (const char* data : {"a", "b"}) {
            nodes.at(host).fences.enter("f", hosts, data, [&results, host](const FenceData& all) {
                results[host].push_back(join_pieces(all));
            });
        }
        pump();
    }
    for (const HostId host : hosts.members())
        EXPECT_EQ(results[host], (std::vector<std::string>{"aaa", "bbb"}));
    EXPECT_TRUE(launcher_received.empty());
}

TEST_F(SmallTree, AFenceOfManyPiecesKeepsTheDataOfEachHostInOneStretch) {
    const RangeSet hosts = {0, 2, 3, 4, 7, 11};
    const auto data_of = [](HostId host) {
        std::string data;
        while (data.size() < host * fence_piece_size / 2) data += fmt::format("{}:{} ", host, data.size());
        return data;
    };
    std::vector<std::string> results;
    std::size_t total = 0;
    for (const HostId host : hosts.members()) {
        total += data_of(host).size();
        nodes.at(host).fences.enter("f", hosts, data_of(host),
                                    [&](const FenceData& all) { results.push_back(join_pieces(all)); });
    }
    pump();
    ASSERT_EQ(results.size(), hosts.size());
    EXPECT_EQ(std::count(results.begin(), results.end(), results.front()), hosts.size());
    EXPECT_EQ(results.front().size(), total);
    for (const HostId host : hosts.members()) EXPECT_NE(results.front().find(data_of(host)), std::string::npos);
}

}  // namespace
}  // namespace iolaus
