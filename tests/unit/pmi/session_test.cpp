#include "pmi/session.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <deque>
#include <random>

namespace iolaus::pmi {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

/// A job whose rank R runs on host R / 2, with no process and no socket.
class PmiSessions : public testing::Test {
protected:
    static constexpr RankId size = 4;

    struct OpenFence {
        std::string data;
        std::map<HostId, std::function<void(std::string_view)>> entrants;
    };

    struct FakeHost final : WorldHost {
        FakeHost(PmiSessions& owner, HostId host)
            : job(owner), id(host), world({"kvs", size, RangeSet::counting(2 * host, 2)}, *this) {}

        std::uint32_t app_of(RankId rank) override { return rank % 2; }
        std::optional<std::string> provided_value(RankId, const std::string&) override { return std::nullopt; }
        void initialised(RankId rank) override { job.events.push_back(fmt::format("init {}", rank)); }
        void finalized(RankId rank) override { job.events.push_back(fmt::format("finalize {}", rank)); }
        void aborted(RankId, int code, const std::string&) override {
            job.events.push_back(fmt::format("abort {}", code));
        }
        void set_in_barrier(RankId rank, bool in) override {
            in ? job.waiting.add(rank) : job.waiting.remove({rank});
        }
        void publish(const std::string& name, const std::string&, OnResult done) override {
            done(name == "a b");
        }
        void unpublish(const std::string&, OnResult done) override { done(false); }
        void lookup(const std::string&, Finding done) override { done("port"); }

        void spawn(RankId, SpawnRequest order, std::function<void(const SpawnResult&)> done) override {
            job.spawned = order;
            done({.error = order.commands[0].arguments[0] == "absent" ? "no such file" : "",
                  .job_name = "child"});
        }

        void fence(const std::string& name, const RangeSet& members, std::string data,
                   std::function<void(std::string_view)> done) override {
            auto& rounds = job.fences[name];
            auto round = std::find_if(rounds.begin(), rounds.end(),
                                      [&](auto& open) { return !open.entrants.contains(id); });
            if (round == rounds.end()) round = rounds.emplace(round);
            round->data += data;
            round->entrants[id] = std::move(done);
            if (round->entrants.size() <= members.back() / 2 - members.front() / 2) return;
            job.completed.push_back(std::move(*round));
            rounds.erase(round);
        }

        PmiSessions& job;
        HostId id;
        PmiWorld world;
    };

    PmiSessions() {
        for (RankId rank = 0; rank < size; ++rank) connect(rank, rank);
    }

    void connect(RankId slot, std::optional<RankId> rank) {
        sessions[slot].emplace(hosts[slot / 2].world, rank,
                               [this, slot](std::string_view text) { unread[slot] += text; });
    }

    std::string read(RankId rank) {
        for (; !completed.empty(); completed.pop_front()) {
            for (const auto& entrant : completed.front().entrants) entrant.second(completed.front().data);
        }
        return std::exchange(unread[rank], {});
    }

    std::string write(RankId rank, const std::string& bytes) {
        sessions[rank]->receive(bytes);
        return read(rank);
    }

    std::string ask(RankId rank, const std::string& line) { return write(rank, "cmd=" + line + "\n"); }

    std::string ask2(RankId rank, const std::string& body) {
        const std::string reply = write(rank, fmt::format("{:<6}cmd={}", body.size() + 4, body));
        return reply.empty() ? "" : reply.substr(pmi2_header_length);
    }

    void barrier() {
        for (RankId rank = 0; rank < size; ++rank) sessions[rank]->receive("cmd=barrier_in\n");
        for (RankId rank = 0; rank < size; ++rank) ASSERT_EQ(read(rank), barrier_out);
    }

    const std::string barrier_out = "cmd=barrier_out rc=0 tag=0\n";
    const std::string not_found = "cmd=get_result rc=1 msg=key_not_found\n";
    std::vector<std::string> events;
    RangeSet waiting;
    SpawnRequest spawned;
    std::map<std::string, std::deque<OpenFence>> fences;
    std::deque<OpenFence> completed;
    FakeHost hosts[2] = {{*this, 0}, {*this, 1}};
    std::string unread[size];
    std::optional<PmiSession> sessions[size];
};

TEST_F(PmiSessions, AnswersTheOpeningRequests) {
    EXPECT_EQ(ask(1, "init pmi_version=1 pmi_subversion=1"),
              "cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=2\n");
    EXPECT_EQ(ask(1, "get_maxes"), "cmd=maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=16384\n");
    EXPECT_EQ(ask(1, "get_appnum"), "cmd=appnum rc=0 appnum=1\n");
    EXPECT_EQ(ask(1, "get_my_kvsname"), "cmd=my_kvsname rc=0 kvsname=kvs\n");
    EXPECT_EQ(ask(1, "get_universe_size"), "cmd=universe_size rc=0 size=-1\n");
    EXPECT_EQ(ask(1, "abort exitcode=42 message=abort"), "");
    EXPECT_THAT(events, ElementsAre("init 1", "abort 42"));
}

TEST_F(PmiSessions, APutReachesOtherHostsWithTheBarrier) {
    ask(0, "put kvsname=kvs key=k value=a=b\\c d");
    EXPECT_EQ(ask(2, "get kvsname=kvs key=k"), not_found);
    barrier();
    for (RankId rank : {0, 1, 2})
        EXPECT_EQ(ask(rank, "get kvsname=kvs key=k"), "cmd=get_result rc=0 value=a=b\\c d\n");
}

TEST_F(PmiSessions, ABarrierWaitsForItsLastRank) {
    for (RankId rank : {0, 1, 2}) EXPECT_EQ(ask(rank, "barrier_in"), "");
    EXPECT_EQ(waiting.text(), "0-2");
    EXPECT_EQ(ask(3, "barrier_in"), barrier_out);
    EXPECT_EQ(read(0), barrier_out);
    EXPECT_TRUE(waiting.empty());
}

TEST_F(PmiSessions, AGroupBarrierSharesItsMembersKeysAndLeavesThemForTheWorld) {
    ask(0, "put key=k value=v");
    EXPECT_EQ(ask(0, "barrier_in group=0,2:7"), "");
    EXPECT_EQ(ask(0, "barrier_in group=0:5"), "cmd=barrier_out rc=0 tag=5\n");
    EXPECT_EQ(ask(2, "barrier_in group=0,2:7"), "cmd=barrier_out rc=0 tag=7\n");
    EXPECT_EQ(read(0), "cmd=barrier_out rc=0 tag=7\n");
    EXPECT_THAT(ask(2, "get key=k"), HasSubstr("value=v"));

    ask(3, "put key=late value=w");
    ask(2, "barrier_in group=NODE:1");
    ask(3, "barrier_in group=NODE:1");
    EXPECT_EQ(read(2), "cmd=barrier_out rc=0 tag=1\n");
    barrier();
    EXPECT_THAT(ask(0, "get key=late"), HasSubstr("value=w"));
}

TEST_F(PmiSessions, EnteringTwiceCountsTowardsTheNextRound) {
    const std::string out = "cmd=barrier_out rc=0 tag=3\n";
    EXPECT_EQ(write(0, "cmd=barrier_in group=0,1:3\ncmd=barrier_in group=0,1:3\n"), "");
    for (int round = 0; round < 2; ++round) {
        EXPECT_EQ(ask(1, "barrier_in group=0,1:3"), out);
        EXPECT_EQ(read(0), out);
    }
}

TEST_F(PmiSessions, ASecondInitKeepsTheStore) {
    ask(0, "init pmi_version=1");
    ask(0, "put key=k value=v");
    EXPECT_THAT(ask(0, "init pmi_version=1"), HasSubstr("rc=0"));
    EXPECT_THAT(ask(0, "get key=k"), HasSubstr("value=v"));
    EXPECT_THAT(events, ElementsAre("init 0"));
}

TEST_F(PmiSessions, ProgramsInTurnDoNotSeeEachOthersKeys) {
    for (RankId rank : {0, 1}) ask(rank, "init pmi_version=1");
    ask(0, "put key=k value=first");
    ask(0, "finalize");
    ask(0, "init pmi_version=1");
    EXPECT_THAT(ask(0, "get_my_kvsname"), HasSubstr("kvsname=kvs.1\n"));
    EXPECT_EQ(ask(0, "get kvsname=kvs.1 key=k"), not_found);
    ask(0, "put kvsname=kvs.1 key=k value=second");
    EXPECT_THAT(ask(1, "get kvsname=kvs key=k"), HasSubstr("value=first"));
    ask(1, "finalize");
    EXPECT_THAT(ask(1, "get kvsname=kvs.1 key=k"), HasSubstr("value=second"));
}

TEST_F(PmiSessions, BarriersGoOnWithoutTheDead) {
    EXPECT_EQ(ask(0, "barrier_in"), "");
    for (RankId rank : {3, 1, 2}) {
        for (FakeHost& host : hosts) host.world.note_death(rank);
    }
    EXPECT_EQ(read(0), barrier_out);
    EXPECT_EQ(ask(0, "barrier_in"), barrier_out);
    EXPECT_EQ(ask(0, "get key=PMI_dead_processes"), "cmd=get_result rc=0 value=3,1,2\n");
}

TEST_F(PmiSessions, RefusesWhatItCannotServeAndGoesOn) {
    const std::vector<std::string> lines{"nonsense",
                                         "",
                                         "get",
                                         "put key=k",
                                         "get kvsname=other key=k",
                                         "init pmi_version=9",
                                         "put key=PMI_process_mapping value=v",
                                         "put key=" + std::string(65, 'k') + " value=v",
                                         "put key=k value=" + std::string(longest_value + 1, 'v'),
                                         "put key=k value=" + std::string(3 * longest_request, 'v'),
                                         "barrier_in group=1,2:0",
                                         "barrier_in group=0-4:0",
                                         "barrier_in group=WORLD:x",
                                         "barrier_in group=",
                                         "spawn"};
    for (const std::string& line : lines) {
        const std::string reply = ask(0, line);
        EXPECT_THAT(reply, HasSubstr(" rc=1 ")) << line.substr(0, 40);
        EXPECT_EQ(std::count(reply.begin(), reply.end(), '\n'), 1);
    }
    EXPECT_EQ(ask(0, "get key=k"), not_found);
}

TEST_F(PmiSessions, BoundsOpenRequestsAndStoredBytes) {
    for (long entered = 0; entered < most_open_requests; ++entered) ASSERT_EQ(ask(0, "barrier_in"), "");
    EXPECT_THAT(ask(0, "barrier_in"), HasSubstr("too_many_open_requests"));

    const std::string value(longest_value, 'v');
    std::size_t stored = 0;
    while (hosts[0].world.put(1, std::to_string(stored), value).empty()) stored += value.size();
    EXPECT_NEAR(stored, store_capacity, store_capacity / 20.0);
    EXPECT_EQ(hosts[0].world.put(1, "0", value), "");
}

TEST_F(PmiSessions, AReplyMayOutliveItsSession) {
    ask(0, "barrier_in group=0,1:0");
    sessions[0].reset();
    EXPECT_EQ(ask(1, "barrier_in group=0,1:0"), barrier_out);
    EXPECT_EQ(read(0), "");
}

TEST_F(PmiSessions, ReadsASpawnOfSeveralBlocksByteByByte) {
    const std::string request =
        "mcmd=spawn\nnprocs=2\nexecname=./a\ntotspawns=2\nspawnssofar=1\narg1=a b\narg2=x=\\y\nargcnt=2\n"
        "preput_num=1\npreput_key_0=K\npreput_val_0=V\ninfo_num=1\ninfo_key_0=wdir\ninfo_val_0=/d\nendcmd\n"
        "mcmd=spawn\nnprocs=1\nexecname=b\ntotspawns=2\nspawnssofar=2\nargcnt=0\nendcmd\n";
    std::string replies;
    for (const char byte : request) replies += write(0, {byte});
    EXPECT_EQ(replies, "cmd=spawn_result rc=0 jobid=child nerrs=0\n");
    ASSERT_EQ(spawned.commands.size(), 2);
    EXPECT_THAT(spawned.commands[0].arguments, ElementsAre("./a", "a b", "x=\\y"));
    EXPECT_EQ(spawned.commands[0].ranks, 2);
    EXPECT_EQ(spawned.commands[0].info, (KeyValues{{"wdir", "/d"}}));
    EXPECT_EQ(spawned.initial_keys, (KeyValues{{"K", "V"}}));
}

TEST_F(PmiSessions, ReportsASpawnThatFailsOrIsMalformed) {
    EXPECT_EQ(write(0, "mcmd=spawn\nnprocs=1\nexecname=absent\nendcmd\n"),
              "cmd=spawn_result rc=1 msg=no_such_file\n");
    for (const std::string& rest : {std::string("nprocs=-1"), std::string("nprocs=1\nargcnt=4000000000"),
                                    "nprocs=1\narg1=" + std::string(2 * longest_request, 'x')}) {
        EXPECT_THAT(write(0, "mcmd=spawn\nexecname=a\n" + rest + "\nendcmd\n"),
                    StartsWith("cmd=spawn_result rc=1"));
    }
}

TEST_F(PmiSessions, SpeaksPmi2) {
    EXPECT_EQ(ask(1, "init pmi_version=2 pmi_subversion=0"),
              "cmd=response_to_init rc=0 pmi_version=2 pmi_subversion=0\n");
    EXPECT_EQ(write(1, "    14cmd=job-getid;"), "    38cmd=job-getid-response;rc=0;jobid=kvs;");
    EXPECT_THAT(ask2(1, "fullinit;pmirank=1;"),
                HasSubstr(";rank=1;size=4;appnum=1;debugged=FALSE;pmiverbose=FALSE;"));
    EXPECT_EQ(ask2(1, "kvs-put;thrid=0x1;key=k;value=a;;b c;"), "cmd=kvs-put-response;thrid=0x1;rc=0;");
    EXPECT_EQ(ask2(1, "kvs-get;jobid=;srcid=-1;key=k;"), "cmd=kvs-get-response;rc=0;found=TRUE;value=a;;b c;");
    EXPECT_EQ(ask2(1, "kvs-get;key=none;"), "cmd=kvs-get-response;rc=0;found=FALSE;");
    EXPECT_EQ(ask2(1, "job-connect;"), "cmd=job-connect-response;rc=1;errmsg=unknown command;");
    EXPECT_THAT(write(1, "12x456"), HasSubstr("bad length"));
    ask2(1,
         "spawn;ncmds=2;preputcount=1;ppkey0=K;ppval0=V;subcmd=a;maxprocs=1;argc=1;argv0=x;subcmd=b;maxprocs=3;"
         "argc=0;");
    EXPECT_THAT(spawned.commands.at(0).arguments, ElementsAre("a", "x"));
    EXPECT_EQ(spawned.commands.at(1).ranks, 3);
    EXPECT_EQ(spawned.initial_keys, (KeyValues{{"K", "V"}}));
    EXPECT_THAT(ask(1, "init pmi_version=2"), HasSubstr("rc=0"));
}

TEST_F(PmiSessions, HoldsAGetOfANodeAttributeUntilItIsPut) {
    for (RankId rank : {0, 1, 2}) ask(rank, "init pmi_version=2");
    EXPECT_EQ(ask2(1, "info-getnodeattr;key=k;wait=TRUE;"), "");
    ask2(0, "info-putnodeattr;key=k;value=v;");
    EXPECT_THAT(read(1), HasSubstr("found=TRUE;value=v;"));
    barrier();
    EXPECT_THAT(ask2(2, "info-getnodeattr;key=k;wait=FALSE;"), HasSubstr("found=FALSE"));
}

TEST_F(PmiSessions, AClientOfThePortMustNameARankOfThisHost) {
    connect(0, std::nullopt);
    EXPECT_THAT(ask(0, "get_appnum"), HasSubstr("rc=1"));
    EXPECT_THAT(ask(0, "initack pmiid=2"), HasSubstr("rc=1"));
    EXPECT_EQ(ask(0, "initack pmiid=1"), "cmd=initack\ncmd=set size=4\ncmd=set rank=1\ncmd=set debug=0\n");

    connect(2, std::nullopt);
    EXPECT_THAT(ask(2, "init pmi_version=2"), HasSubstr("rc=0"));
    EXPECT_THAT(ask2(2, "fullinit;pmirank=3;"), HasSubstr(";rank=3;"));
    EXPECT_THAT(events, ElementsAre("init 3"));
}

TEST_F(PmiSessions, SurvivesScrambledRequests) {
    const std::vector<std::string> pieces{"cmd=",
                                          "mcmd=spawn",
                                          "endcmd",
                                          "\n",
                                          "\n",
                                          " ",
                                          ";",
                                          "=",
                                          "init pmi_version=2",
                                          "finalize",
                                          "barrier_in",
                                          " group=",
                                          "0",
                                          "1",
                                          ",",
                                          ":",
                                          "put key=",
                                          "get key=",
                                          " value=",
                                          "nprocs=",
                                          "execname=",
                                          "    14",
                                          "cmd=kvs-fence;",
                                          std::string(1, '\0')};
    for (unsigned seed = 0; seed < 200; ++seed) {
        std::mt19937 random(seed);
        connect(0, 0);
        for (int step = 0; step < 200; ++step) write(0, pieces[random() % pieces.size()]);
        connect(0, 0);
        ASSERT_EQ(ask(0, "get_appnum"), "cmd=appnum rc=0 appnum=0\n") << "seed " << seed;
    }
}

}  // namespace
}  // namespace iolaus::pmi
