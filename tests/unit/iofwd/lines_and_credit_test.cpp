// Seeded properties of the forwarder's state machines, under random splits and stalls.
#include <gtest/gtest.h>
#include <poll.h>

#include <list>
#include <map>
#include <random>
#include <thread>

#include "base/error.hpp"
#include "base/paced_watch.hpp"
#include "base/text.hpp"
#include "iofwd/credit.hpp"
#include "iofwd/lines.hpp"
#include "iofwd/pattern.hpp"
#include "iofwd/source.hpp"
#include "iofwd/terminal.hpp"

namespace iolaus {
namespace {

using namespace std::chrono_literals;

std::string random_lines(std::mt19937& random, char letter, std::size_t count) {
    std::string text;
    for (std::size_t line = 0; line < count; ++line) {
        text.append(random() % 8 == 0 ? random() % 5000 : random() % 40, letter) += '\n';
    }
    return text;
}

class Seeded : public testing::TestWithParam<unsigned> {
protected:
    std::mt19937 random{GetParam()};
};
INSTANTIATE_TEST_SUITE_P(Forwarding, Seeded, testing::Range(0U, 25U));

TEST_P(Seeded, AnySplitGivesTheSameLabelledLines) {
    const std::string text = random_lines(random, 'x', 200);
    std::string expected;
    for (const std::string_view line : split(std::string_view(text).substr(0, text.size() - 1), '\n')) {
        expected.append("[7] ").append(line) += '\n';
    }
    LineAssembler lines;
    std::string scratch;
    std::string out;
    for (std::string_view rest = text; !rest.empty();) {
        const std::string_view piece = rest.substr(0, 1 + random() % 3000);
        rest.remove_prefix(piece.size());
        const bool is_prompt = random() % 5 == 0;
        const std::string_view ready =
            is_prompt ? lines.release(piece, "[7] ", scratch) : lines.add(piece, "[7] ", scratch);
        ASSERT_TRUE(is_prompt || ready.empty() || ready.ends_with('\n'));
        out += ready;
    }
    EXPECT_EQ(out, expected);
}

TEST(LineAssembler, HoldsALineOfTheLongestLengthAndNoMore) {
    LineAssembler lines;
    std::string scratch;
    EXPECT_EQ(lines.add(std::string(longest_line, 'a'), "", scratch), "");
    EXPECT_EQ(lines.add("b", "", scratch).size(), longest_line + 1);
    EXPECT_EQ(lines.held(), 0U);
}

/// An outlet whose reader the test stalls and resumes.
struct StallingOutlet final : Outlet {
    std::size_t room = 0;
    std::vector<std::string> chunks;
    LargeChunkTokens tokens;

    bool has_room() const override { return room > 0; }
    void write(std::string_view /*file*/, std::string_view bytes) override {
        ASSERT_TRUE(has_room());
        --room;
        chunks.emplace_back(bytes);
    }
    void resume(std::size_t chunks_wanted) {
        room += chunks_wanted;
        offer_room();
    }
};

/// A host that writes as fast as its credit allows, over a wire that delays both ways.
struct RemoteWriter final : Feeder {
    static constexpr std::size_t window = 4000;
    static constexpr std::size_t short_chunk = 900;
    static constexpr std::size_t long_chunk = 3 * window;

    RemoteWriter(StallingOutlet& outlet, std::string all)
        : text(std::move(all)),
          inflow(outlet, window, outlet.tokens, [this](Grant grant) { grants.push_back(grant); }) {}

    void take_turn() override {
        while (written < text.size() && sender.has_room()) {
            const std::string_view chunk = std::string_view(text).substr(written, next_size());
            written += chunk.size();
            sender.write("", chunk);
        }
        if (written < text.size()) sender.await_room(*this);
    }
    void deliver_grants() {
        for (const Grant grant : std::exchange(grants, {})) sender.receive(grant);
    }
    void deliver_message() {
        inflow.receive(std::move(wire.front()));
        wire.pop_front();
    }

    std::string text;
    std::function<std::size_t()> next_size = [] { return short_chunk; };
    std::size_t written = 0;
    std::size_t sent = 0;
    std::deque<std::string> wire;
    std::vector<Grant> grants;
    CreditWindow sender{window, [this](std::string message) {
                            sent += message.empty() ? 0 : message.size() - 1;
                            wire.push_back(std::move(message));
                        }};
    CreditInflow inflow;
};

TEST_P(Seeded, CreditBoundsWhatIsInFlightAndLosesNothing) {
    StallingOutlet outlet;
    std::list<RemoteWriter> hosts;
    for (const char letter : std::string_view("abcdefgh")) {
        RemoteWriter& host = hosts.emplace_back(outlet, std::string(50'000 + random() % 999, letter));
        host.next_size = [this] { return random() % 5 == 0 ? RemoteWriter::long_chunk : 1 + random() % 1900; };
        host.take_turn();
    }

    std::map<char, std::size_t> arrived;
    const auto unfinished = [&](const RemoteWriter& host) { return arrived[host.text[0]] < host.text.size(); };
    for (int step = 0; std::any_of(hosts.begin(), hosts.end(), unfinished); ++step) {
        ASSERT_LT(step, 100'000) << "the flow has deadlocked";
        RemoteWriter& host = *std::next(hosts.begin(), random() % hosts.size());
        if (const auto event = random() % 4; event == 0) {
            host.deliver_grants();
        } else if (event == 1 && step / 400 % 2 == 0) {
            outlet.resume(random() % 3);
        } else if (!host.wire.empty()) {
            host.deliver_message();
        }
        for (const std::string& chunk : std::exchange(outlet.chunks, {})) arrived[chunk[0]] += chunk.size();
        std::size_t in_flight = 0;
        for (const RemoteWriter& each : hosts) in_flight += each.sent - arrived[each.text[0]];
        ASSERT_LE(in_flight,
                  hosts.size() * RemoteWriter::window + LargeChunkTokens().free * RemoteWriter::long_chunk);
    }
    for (const RemoteWriter& host : hosts) EXPECT_EQ(arrived[host.text[0]], host.text.size());
}

TEST(CreditInflow, PassesALostHostsTokenOn) {
    StallingOutlet outlet;
    outlet.tokens.free = 1;
    std::list<RemoteWriter> hosts;
    for (const char letter : {'a', 'b'}) {
        RemoteWriter& host = hosts.emplace_back(outlet, std::string(RemoteWriter::long_chunk, letter));
        host.sender.write("", host.text);
        host.deliver_message();
    }
    hosts.back().deliver_grants();
    EXPECT_FALSE(hosts.back().sender.all_sent());
    hosts.front().inflow.sever();
    hosts.back().deliver_grants();
    EXPECT_TRUE(hosts.back().sender.all_sent());
}

TEST(Outlet, ServesWaitingFeedersInTurn) {
    StallingOutlet outlet;
    std::list<RemoteWriter> hosts;
    for (const char letter : {'a', 'b', 'c'}) {
        RemoteWriter& host = hosts.emplace_back(outlet, std::string(3000, letter));
        host.take_turn();
        for (std::string& chunk : host.wire) host.inflow.receive(std::move(chunk));
    }
    outlet.resume(7);
    std::string order;
    for (const std::string& chunk : outlet.chunks) order += chunk[0];
    EXPECT_EQ(order, "abcabca");
}

TEST(CreditWindow, NeverStallsOnceSevered) {
    StallingOutlet outlet;
    RemoteWriter host(outlet, std::string(100'000, 'a'));
    host.take_turn();
    EXPECT_LT(host.written, host.text.size());
    host.sender.sever();
    EXPECT_EQ(host.written, host.text.size());
}

TEST(StreamSource, KnowsThatAFullTerminalHasCutAWrite) {
    Pipe ends = make_pseudo_terminal({}, "").value();
    set_nonblocking(ends.read);
    ReadBuffer room;
    StreamSource source(room, std::move(ends.read), StreamSource::terminal);
    const auto await_bytes = [&] {
        pollfd readable{.fd = source.fd(), .events = POLLIN};
        ASSERT_EQ(poll(&readable, 1, -1), 1);
    };
    const std::string text(1 << 20, 'x');
    std::thread writer([&] { write_all(ends.write.get(), text); });
    await_bytes();
    EXPECT_TRUE(source.is_being_written());
    for (std::size_t taken = 0; taken < text.size(); taken += source.take(0, text.size(), nullptr).size()) {
        await_bytes();
    }
    writer.join();
    EXPECT_FALSE(source.is_being_written());
}

TEST(Pace, RestsUntilHalfThePipeIsFull) {
    const Pace pace{.longest_pause = 4ms};
    EXPECT_EQ(pace.pause_after(14, 250us, 65536), 4ms);  // a trickle
    EXPECT_EQ(pace.pause_after(65536, 50us, 1 << 20), 400us);  // a flood
    EXPECT_EQ(pace.pause_after(65536, 2ms, 65536), 0us);  // the pipe was full
    EXPECT_EQ(pace.pause_after(14, 1s, 65536), 0us);  // a lone line
}

TEST(Pattern, ExpandsCodesAndRefusesOthers) {
    const PatternValues values{.rank = 3,
                               .job = 1,
                               .proxy = 2,
                               .host = "n1",
                               .stream = "stderr",
                               .launched = std::chrono::system_clock::now()};
    EXPECT_EQ(expand_pattern("%r.%g.%p.%h.%s.%%", values), "3.1.2.n1.stderr.%");
    EXPECT_THROW(expand_pattern("%q", values), Error);
    EXPECT_THROW(expand_pattern("50%", values), Error);
}

}  // namespace
}  // namespace iolaus
