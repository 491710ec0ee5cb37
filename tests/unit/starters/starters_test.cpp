#include <gmock/gmock.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "tree/start/batch_starters.hpp"
#include "tree/start/pbs_site.hpp"
#include "tree/start/srun_command.hpp"

namespace iolaus::start {
namespace {

using std::chrono::seconds;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::optional<std::string> shake_hands(const Credentials& callers, const Credentials& listeners) {
    ClientHandshake caller(callers);
    ServerHandshake listener(listeners);
    const auto answer = caller.answer(listener.challenge(caller.opening()).value(), "id 7");
    const auto admission = answer ? listener.verify(*answer) : std::nullopt;
    return admission ? std::optional(admission->identity) : std::nullopt;
}

TEST(Handshake, NeedsTheSameSecretAndTheListenerThatWasMeant) {
    EXPECT_EQ(shake_hands({"secret", 3}, {"secret", 3}), "id 7");
    EXPECT_EQ(shake_hands({"secret", 3}, {"other", 3}), std::nullopt);
    EXPECT_EQ(shake_hands({"secret", 3}, {"secret", 4}), std::nullopt);
}

TEST(Handshake, NeverSendsTheSecretAndAcceptsNoProofTwice) {
    const Credentials credentials{make_secret(), 0};
    ClientHandshake caller(credentials);
    ServerHandshake first(credentials);
    ServerHandshake second(credentials);
    const std::string challenge = first.challenge(caller.opening()).value();
    const std::string answer = caller.answer(challenge, "id 1").value();
    EXPECT_THAT(caller.opening() + challenge + answer, Not(HasSubstr(credentials.secret)));
    EXPECT_FALSE(second.verify(""));
    ASSERT_TRUE(second.challenge(caller.opening()));
    EXPECT_FALSE(second.verify(answer));
    EXPECT_FALSE(first.verify(split_first_word(challenge).second));
}

TEST(Handshake, StaysAsOtherVersionsKnowIt) {
    ServerHandshake listener({"key", 5});
    EXPECT_EQ(listener.challenge("GET / HTTP/1.0"), std::nullopt);
    EXPECT_THAT(listener.challenge("iolaus-proxy " + std::string(32, 'a')).value(),
                testing::MatchesRegex("[0-9a-f]{32} [0-9a-f]{64}"));
}

TEST(LoginCommand, QuotesTheProxyAndLetsTheUsersOptionsWin) {
    const StarterSettings settings{.extra_arguments = {"--external-launcher", "-oLogLevel=INFO"},
                                   .proxy_program = "/my tools/it's"};
    const Words words = login_command(settings, {.name = "n1", .user = "u"}, seconds(60), false, {});
    EXPECT_EQ(join(words, " "),
              "ssh -x -oLogLevel=INFO -T -oBatchMode=yes -oLogLevel=ERROR -oConnectTimeout=5 "
              "-oServerAliveInterval=30 -oServerAliveCountMax=3 u@n1 '/my tools/it'\\''s' --stdio");
    EXPECT_THROW(login_command(settings, {.name = "-v"}, seconds(1), true, {}), Error);
}

TEST(LoginCommand, GivesOtherProgramsNoneOfSshsOptions) {
    StarterSettings settings{.kind = StarterKind::rsh, .proxy_program = "p"};
    EXPECT_THAT(login_command(settings, {.name = "n1"}, seconds(1), true, {}),
                ElementsAre("rsh", "n1", "p", "--stdio"));
    settings.kind = StarterKind::sge;
    EXPECT_THAT(login_command(settings, {.name = "n1"}, seconds(1), true, {}),
                ElementsAre("qrsh", "-inherit", "-V", "n1", "p", "--stdio"));
}

TEST(LoginCommand, OnlyABusyServerIsWorthAnotherTry) {
    EXPECT_TRUE(was_turned_away("kex_exchange_identification: read: Connection reset by peer"));
    EXPECT_TRUE(was_turned_away("Connection closed by 10.0.0.2 port 22"));
    EXPECT_FALSE(was_turned_away("Access denied by pam_slurm_adopt; Connection closed by 10.0.0.2 port 22"));
    EXPECT_FALSE(was_turned_away("Host key verification failed"));
}

TEST(Srun, FoldsOnlyNamesThatEndInANumber) {
    EXPECT_THAT(srun_command({}, {"n01", "n02", "n1-ib", "n2-ib"}, {"p"}, {}),
                Contains("--nodelist=n1-ib,n2-ib,n[01-02]"));
}

TEST(Srun, SpansTheComponentsOfAHeterogeneousJob) {
    const std::string line = join(srun_command({.slurm_components = {{"b", 1}}}, {"a", "b"}, {"p"}, {}), " ");
    EXPECT_THAT(line, testing::MatchesRegex("srun --het-group=0 .*list=a .* p : --het-group=1 .*list=b .* p"));
}

TEST(Srun, KeepsOnlyTheVariablesThatFindTheJob) {
    std::vector<std::string> names;
    for (const auto& [name, value] : srun_environment({{"SLURM_JOBID", "4"},
                                                       {"SLURM_EXACT", "1"},
                                                       {"SRUN_CPUS_PER_TASK", "2"},
                                                       {"SLURM_WORKING_CLUSTER", "b:h:1:2"},
                                                       {"X", ""}})) {
        names.emplace_back(name);
    }
    EXPECT_THAT(names, ElementsAre("SLURM_EXTERNAL_LAUNCHER", "SLURM_JOB_ID", "SLURM_WORKING_CLUSTER", "X"));
}

TEST(Srun, AsksForGpusOnlyInComponentsThatHaveThem) {
    const auto line = [](const Environment& environment) {
        return join(srun_command({.slurm_components = {{"b", 1}}}, {"a", "b"}, {"p"}, environment), " ");
    };
    EXPECT_THAT(line({{"SLURM_GPUS_HET_GROUP_1", "a100:2"}}),
                testing::MatchesRegex(".*--quiet p : .*--gpus.* p"));
    EXPECT_THAT(line({{"SLURM_GPUS_PER_TASK", "1"}}), testing::MatchesRegex(".*--gpus.* p : .*--quiet p"));
    EXPECT_EQ(line({{"SLURM_GPUS", "0"}, {"SLURM_GPUS_PER_NODE", "a100:0"}}), line({}));
}

TEST(PbsNodes, FindsTheFirstLineByEitherSpelling) {
    const PbsNodes nodes("a.one\nB.one\na.one\na.two\n10.0.0.1\n");
    EXPECT_EQ(nodes.size(), 5U);
    EXPECT_EQ(nodes.find("b"), 1U);
    EXPECT_EQ(nodes.find("a"), 0U);
    EXPECT_EQ(nodes.find("a.two"), 3U);
    EXPECT_EQ(nodes.find("10.0.0.2"), std::nullopt);
}

TEST(Tail, KeepsTheLastLinesOfAnyAmountOfText) {
    Tail tail;
    tail.append(std::string(1 << 20, 'x'));
    EXPECT_LE(tail.last_lines().size(), 2048U);
    tail.append("\none\r\n\ntwo\a\nthree.\r\n");
    EXPECT_EQ(tail.last_lines(), "one; two; three");
}

TEST(Endpoint, ReadsWhatItWrites) {
    EXPECT_EQ(Endpoint::parse("10.0.0.1,fd00::1/80").text(), "10.0.0.1,fd00::1/80");
    EXPECT_THROW(Endpoint::parse("10.0.0.1/65536"), Error);
    EXPECT_THROW(Endpoint::parse("80"), Error);
}

TEST(RemoteVariables, DescribeTheHostThatTheyAreOn) {
    EXPECT_EQ(treatment_of("DISPLAY", StarterKind::ssh), RemoteVariable::withheld);
    EXPECT_EQ(treatment_of("DISPLAY", StarterKind::fork), RemoteVariable::sent);
    EXPECT_EQ(treatment_of("SLURM_CPU_BIND_LIST", StarterKind::slurm), RemoteVariable::withheld);
    EXPECT_EQ(treatment_of("SLURM_CPUS_PER_TASK", StarterKind::slurm), RemoteVariable::sent);
    EXPECT_EQ(treatment_of("PBS_TASKNUM", StarterKind::pbs), RemoteVariable::withheld);
    EXPECT_EQ(treatment_of("PBS_O_WORKDIR", StarterKind::pbs), RemoteVariable::sent_if_unset);
}

TEST(RemoteVariables, FollowTheScriptWhereItChangedThem) {
    Environment all{
        {"PBS_JOBID", "7.s"}, {"TMPDIR", "/var/tmp/pbs.7.s"}, {"NCPUS", "8"}, {"OMP_NUM_THREADS", "8"}};
    EXPECT_EQ(treatment_of("TMPDIR", StarterKind::ssh, all), RemoteVariable::withheld);
    EXPECT_EQ(treatment_of("OMP_NUM_THREADS", StarterKind::pbs, all), RemoteVariable::sent_if_unset);
    all.merge({{"TMPDIR", "/scratch"}, {"OMP_NUM_THREADS", "2"}});
    EXPECT_EQ(treatment_of("TMPDIR", StarterKind::pbs, all), RemoteVariable::sent);
    EXPECT_EQ(treatment_of("OMP_NUM_THREADS", StarterKind::pbs, all), RemoteVariable::sent);
}

}  // namespace
}  // namespace iolaus::start
