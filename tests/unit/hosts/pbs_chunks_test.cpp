#include "launcher/hosts/pbs_chunks.hpp"

#include <gtest/gtest.h>

#include "base/command_output.hpp"

namespace iolaus::planning {
namespace {

std::string chunks_of(const std::string& select) {
    std::string text;
    for (const ThreadRun& run :
         parse_pbs_chunks("Job Id: 7\n    Resource_List.select = " + select + "\n    stime = 1\n")) {
        text += std::to_string(run.ranks) + "x" + std::to_string(run.threads) + " ";
    }
    return text;
}

TEST(PbsChunks, HaveTheDefaultsOfOpenPbs) {
    EXPECT_EQ(chunks_of("ncpus=4+2:ncpus=8:mpiprocs=2:ompth\n\treads=3+3:mem=1gb+1:ncpus=0"), "1x4 4x3 3x1 ");
}

TEST(PbsChunks, AreIgnoredIfMalformed) {
    for (const char* select : {"", "1:ncpus=x", "1:ncpus=1+", "-1:ncpus=1", "99999999999:ncpus=1"}) {
        EXPECT_EQ(chunks_of(select), "") << select;
    }
    EXPECT_TRUE(parse_pbs_chunks("qstat: Unknown Job Id").empty());
}

TEST(CommandOutput, GivesUpOnAMissingOrSilentCommand) {
    using namespace std::chrono_literals;
    EXPECT_EQ(command_output({"/bin/echo", "a b"}, 60s), "a b\n");
    EXPECT_EQ(command_output({"/no/such/qstat"}, 60s), std::nullopt);
    EXPECT_EQ(command_output({"/bin/sleep", "600"}, 1ms), std::nullopt);
}

}  // namespace
}  // namespace iolaus::planning
