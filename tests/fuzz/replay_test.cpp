// The fuzzers' targets with no fuzzer: the corpus, its near misses, and input beyond each limit.
#include <gmock/gmock.h>
#include <sys/resource.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "launcher/hosts/host_file.hpp"
#include "launcher/options/options.hpp"
#include "pmi/key_store.hpp"
#include "pmi/request_reader.hpp"
#include "proxy/pmix/greeting.hpp"
#include "tests/fuzz/targets.hpp"
#include "tree/job_messages.hpp"

namespace iolaus::fuzz {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

std::vector<std::string> corpus_of(const std::string& name) {
    const std::string directory = IOLAUS_CORPUS "/" + name + "/";
    std::vector<std::string> inputs = generated_seeds(name);
    for (const std::string& file : list_directory(directory))
        inputs.push_back(read_file(directory + file).value());
    return inputs;
}

TEST(Corpus, EveryTargetAcceptsSomeOfItsOwn) {
    for (const auto& [name, target] : targets()) {
        int accepted = 0;
        for (const std::string& input : corpus_of(name)) accepted += try_input(target, input) ? 1 : 0;
        EXPECT_GT(accepted, 0) << name;
    }
}

TEST(Corpus, GeneratedSeedsAreAccepted) {
    for (const auto& [name, target] : targets()) {
        for (const std::string& seed : generated_seeds(name))
            EXPECT_NO_THROW(target(seed)) << name << ": " << testing::PrintToString(seed);
    }
}

TEST(Corpus, APlanWithAnEmptyBlockIsRefused) {
    command::Prepare prepare;
    std::get<0>(prepare.plan.layout.fields()).emplace_back();
    prepare.plan.layout.set_size(1);
    EXPECT_THROW(message(wire::encode(Topic::job) + wire::encode(JobCommand(prepare))), Error);
}

TEST(Corpus, NearMissesAreAcceptedOrRefused) {
    for (const auto& entry : targets()) {
        for (const std::string& input : corpus_of(entry.first)) {
            for (std::size_t at = 0; at < input.size(); ++at) {
                const std::string before = input.substr(0, at);
                for (const std::string& changed :
                     {before, before + input.substr(at + 1), before + "\xff" + input.substr(at + 1)})
                    EXPECT_NO_THROW(try_input(entry.second, changed)) << entry.first << ": " << changed;
            }
        }
    }
}

/// Input that asks for too much must be refused before the memory is taken.
class Limits : public testing::Test {
protected:
    void SetUp() override {
        ASSERT_EQ(getrlimit(RLIMIT_AS, &original_), 0);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // they reserve terabytes
        const rlimit capped{std::min<rlim_t>(original_.rlim_cur, 384 << 20), original_.rlim_max};
        ASSERT_EQ(setrlimit(RLIMIT_AS, &capped), 0);
#endif
    }
    void TearDown() override {
        EXPECT_EQ(setrlimit(RLIMIT_AS, &original_), 0);
    }

    static std::string refusal(const std::function<void()>& attempt) try {
        attempt();
        return "(accepted)";
    } catch (const Error& error) {
        return error.what();
    }
    static std::string refusal(Target target, const std::string& input) {
        return refusal([&] { target(input); });
    }

private:
    rlimit original_{};
};

TEST_F(Limits, OfOptions) {
    EXPECT_THAT(refusal(command_line, "-n\n100000001\nprog"), HasSubstr("100000000"));
    EXPECT_THAT(refusal(config_file, "-n 60000000 a\n-n 60000000 b"), HasSubstr("100000000"));
    EXPECT_THAT(refusal([] { parse_options({"-configfile", "/dev/zero"}, {}); }), HasSubstr("64 MiB"));
}

TEST_F(Limits, OfHosts) {
    EXPECT_THAT(refusal(host_list, "n[1-1000001]"), HasSubstr("1000000"));
    EXPECT_THAT(refusal(host_list, "a[1-999999]b[1-999999]c[1-999999]d[1-999999]"), HasSubstr("1000000"));
    EXPECT_THAT(refusal(host_list, "n:1000001"), HasSubstr("1000000"));
    EXPECT_THAT(refusal(host_list, std::string(256, 'n')), HasSubstr("255"));
    EXPECT_THAT(refusal(host_list, std::string(240, 'n') + "[1-999999]"), HasSubstr("64 MiB"));
    EXPECT_THAT(refusal(host_file, "a[1-600000]\nb[1-600000]\n"), HasSubstr("1000000"));
    EXPECT_THAT(refusal(host_file, std::string(2 << 20, 'n')), HasSubstr("1 MiB"));
    EXPECT_THAT(refusal([] { planning::read_host_file("/dev/zero"); }), HasSubstr("64 MiB"));
}

TEST_F(Limits, OfRankOrders) {
    EXPECT_THAT(refusal(rank_map, "[[0,1]x100000]x100000"), HasSubstr("4000000"));
    EXPECT_THAT(refusal(rank_file, "rank 4000000000=a slot=0\n"), HasSubstr("rank"));
}

TEST_F(Limits, OfAllocations) {
    EXPECT_THAT(refusal(allocation, "SLURM_JOB_NODELIST=n[1-4000000000]\nSLURM_TASKS_PER_NODE=1"),
                HasSubstr("1000000"));
    EXPECT_THAT(refusal(allocation, "SLURM_JOB_NODELIST=n\nSLURM_TASKS_PER_NODE=1(x4000000000)"),
                HasSubstr("SLURM_TASKS_PER_NODE"));
    EXPECT_THAT(refusal(allocation, "LSB_MCPU_HOSTS=a 4000000000"), HasSubstr("1000000"));
    EXPECT_THAT(refusal(allocation, "PE_HOSTFILE=FILE\n\na 4000000000 q\n"), HasSubstr("1000000"));
}

TEST_F(Limits, OfAPmiRequestThatNeverEnds) {
    pmi::RequestReader reader;
    const std::string mebibyte(1 << 20, 'x');
    std::vector<std::string_view> defects;
    for (int sent = 0; sent < 512; ++sent) {
        std::string_view input = mebibyte;
        while (const auto request = reader.take(input)) defects.push_back(request->defect);
    }
    EXPECT_THAT(defects, testing::ElementsAre("request too long"));
}

TEST_F(Limits, OfAPmiSpawnThatNeverEnds) {
    pmi::RequestReader reader;
    const auto send = [&](std::string_view input) { return reader.take(input); };
    const std::string argument = "arg1=" + std::string(1 << 19, 'x') + "\n";
    EXPECT_FALSE(send("mcmd=spawn\n"));
    for (int sent = 0; sent < 1024; ++sent) ASSERT_FALSE(send(argument));
    EXPECT_EQ(send("endcmd\n").value().defect, "request too long");
}

TEST_F(Limits, OfPmiKeys) {
    pmi::KeyStore store;
    const std::string longest(pmi::longest_value, 'v');
    EXPECT_EQ(store.put(0, {.name = std::string(pmi::longest_key + 1, 'k')}, "v"), "key too long");
    EXPECT_EQ(store.put(0, {.name = "k"}, longest + "v"), "value too long");
    std::string_view problem;
    for (int key = 0; problem.empty(); ++key) problem = store.put(0, {.name = std::to_string(key)}, longest);
    EXPECT_EQ(problem, "store is full");
}

TEST_F(Limits, OfLengthsOnTheWire) {
    EXPECT_EQ(pmix::parse_greeting(std::string(16, '\xff')).state, pmix::Greeting::State::malformed);
    EXPECT_THAT(refusal(frames, "\x81\x01\x00\x01"s), HasSubstr("malformed frame"));
    EXPECT_THAT(refusal(frames, std::string(1 << 20, 'x')), HasSubstr("not Iolaus's protocol"));
    EXPECT_THAT(refusal(message, "\x03\xff\xff\xff\xff\x0f"), HasSubstr("malformed"));
    EXPECT_THAT(refusal(message, "\x03\x00\xff\xff\xff\xff\x0f"s), HasSubstr("malformed"));
    EXPECT_NE(refusal(name_request, "\x02\0\0\0\xff\xff\xff\x7f"s), "(accepted)");
}

}  // namespace
}  // namespace iolaus::fuzz
