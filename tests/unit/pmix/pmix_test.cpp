#include <gtest/gtest.h>
#include <unistd.h>

#include "proxy/pmix/greeting.hpp"
#include "proxy/pmix/job_description.hpp"
#include "proxy/pmix/rank_variables.hpp"

namespace iolaus::pmix {
namespace {

using namespace std::string_literals;

std::string with_header(const std::string& body) {
    const std::array<std::uint32_t, 4> header = {~0U, ~0U, static_cast<std::uint32_t>(body.size()), 0};
    return std::string(reinterpret_cast<const char*>(header.data()), sizeof header) + body;
}

std::string greeting_body(char kind = 0) {
    return "native\0"s + "\0\0\0\x08"s + "uid_gid_" + kind + "secret@1\0"s + "\0\0\x01\x02"s + "5.0.8\0"s;
}

TEST(PmixGreeting, NamesTheRankOnceItIsWhole) {
    const std::string bytes = with_header(greeting_body() + "v41\0\x01hash\0"s);
    for (std::size_t size = 0; size < bytes.size(); ++size) {
        EXPECT_EQ(parse_greeting(bytes.substr(0, size)).state, Greeting::State::incomplete);
    }
    const Greeting greeting = parse_greeting(bytes);
    EXPECT_EQ(greeting.state, Greeting::State::complete);
    EXPECT_EQ(greeting.job_name, "secret@1");
    EXPECT_EQ(greeting.rank, 258);
    EXPECT_EQ(greeting.version, "5.0.8");
}

TEST(PmixGreeting, RefusesWhatIsNoClient) {
    const std::string body = greeting_body();
    std::vector<std::string> inputs = {with_header(greeting_body(3)), with_header(body) + "x",
                                       "GET /index.html HTTP/1.1\r\n",
                                       with_header("native\0\xff\xff\xff\xff"s)};
    for (std::size_t size = 0; size < body.size(); ++size) inputs.push_back(with_header(body.substr(0, size)));
    for (const std::string& input : inputs) EXPECT_EQ(parse_greeting(input).state, Greeting::State::malformed);
}

TEST(PmixGreeting, OnlyTheIdentityIsReplaced) {
    std::string bytes = with_header(greeting_body());
    std::string expected = bytes;
    const std::array<std::uint32_t, 2> ours = {geteuid(), getegid()};
    expected.replace(expected.find("uid_gid_"), 8, reinterpret_cast<const char*>(ours.data()), 8);
    state_our_identity(parse_greeting(bytes), bytes);
    EXPECT_EQ(bytes, expected);
}

TEST(PmixGreeting, GroupDialectsFollowTheReleases) {
    EXPECT_LT(group_dialect("4.2.3"), group_dialect("4.2.4rc1"));
    EXPECT_EQ(group_dialect("4.2.10"), group_dialect("5.0.8"));
    EXPECT_LT(group_dialect("5.0.11"), group_dialect("6.0.0"));
    EXPECT_EQ(group_dialect(""), group_dialect("3.2.1"));
}

TEST(PmixChannel, MessagesSurviveAnyCut) {
    const std::string bytes =
        frame(wire::encode(FromServer(Registered{7}))) + frame(wire::encode(FromServer(Registered{300})));
    std::string input;
    std::vector<JobId> jobs;
    for (const char byte : bytes) {
        take_frames<FromServer>(input += byte, [&](const FromServer& message) {
            jobs.push_back(std::get<Registered>(message).job);
        });
    }
    EXPECT_EQ(jobs, (std::vector<JobId>{7, 300}));
    EXPECT_TRUE(input.empty());
}

TEST(PmixChannel, ALargeReplyIsFramedAheadOfItsDataAndItsBufferIsNotKept) {
    const std::string data(3 << 20, 'd');
    std::string input = front_of_reply(300, data.size());
    EXPECT_EQ(input + data, frame(wire::encode(ToServer(Reply{300, Outcome::done, data}))));
    int replies = 0;
    const auto count = [&](const ToServer& /*message*/) { ++replies; };
    take_frames<ToServer>(input, count);
    take_frames<ToServer>(input += data, count);
    EXPECT_EQ(replies, 1);
    EXPECT_LT(input.capacity(), data.size());
}

NodeNames names_seen_from(HostId here, const std::string& kernel_name, const std::vector<std::string>& listed) {
    NodeNames names(here, kernel_name);
    for (HostId host = 0; host < listed.size(); ++host) names.learn(host, listed[host]);
    return names;
}

TEST(PmixJob, HostNamesStayDistinctWithoutTheirDomains) {
    const NodeNames names = names_seen_from(1, "b.site", {"b", "localhost", "c.east", "c.west", "10.0.0.1"});
    const std::vector<std::string> expected = {"b-0", "b", "c", "c-3", "10.0.0.1"};
    for (HostId host = 0; host < expected.size(); ++host) EXPECT_EQ(names.of(host), expected[host]);
}

TEST(PmixJob, AWrappedLayoutGivesEachHostItsRanks) {
    JobPlan plan{.id = 2, .name = "secret"};
    plan.layout.append(1, 2);
    plan.layout.append(2, 1);
    plan.layout.set_size(7);
    const Job job = describe_job(plan, names_seen_from(0, "head", {"head", "a", "b"}));
    EXPECT_EQ(job.name, "secret@3");
    ASSERT_EQ(job.nodes.size(), 2);
    EXPECT_EQ(job.nodes.at(1).ranks.text(), "0-1,3-4,6");
    EXPECT_EQ(job.nodes.at(2).ranks.text(), "2,5");
}

Environment variables_of_crowded_rank(const Environment& users, WaitMode wait = WaitMode::automatic) {
    LocalJob job{.apps = {{.environment = users}}, .oversubscribed = true};
    job.plan.apps.resize(1);
    job.plan.settings.wait = wait;
    Environment variables = users;
    add_rank_variables({.job = job}, {.scratch_directory = "/dev/shm/iolaus.inner"}, variables);
    return variables;
}

TEST(PmixVariables, OpenMpiIsLeftSpinningWhereTheUserWantsThat) {
    const std::string name = "OMPI_MCA_mpi_oversubscribe";
    EXPECT_EQ(variables_of_crowded_rank({}).get(name), "1");
    EXPECT_EQ(variables_of_crowded_rank({{name, "0"}}).get(name), "0");
    EXPECT_FALSE(variables_of_crowded_rank({}, WaitMode::spin).has(name));
    EXPECT_FALSE(variables_of_crowded_rank({{"OMPI_MCA_mpi_yield_when_idle", "0"}}).has(name));
}

TEST(PmixVariables, SharedMemoryGoesWhereTheUserSaysButNotToAnOuterJob) {
    const std::string name = "OMPI_MCA_btl_vader_backing_directory";
    EXPECT_EQ(variables_of_crowded_rank({{name, "/huge"}}).get(name), "/huge");
    EXPECT_EQ(variables_of_crowded_rank({{"OMPI_MCA_btl_sm_backing_directory", "/huge"}}).get(name), "/huge");
    EXPECT_EQ(variables_of_crowded_rank({{name, "/dev/shm/iolaus.outer"}}).get(name), "/dev/shm/iolaus.inner");
}

}  // namespace
}  // namespace iolaus::pmix
