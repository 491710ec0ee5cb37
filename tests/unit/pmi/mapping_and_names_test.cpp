#include <gtest/gtest.h>

#include <cstdio>
#include <random>

#include "base/error.hpp"
#include "pmi/name_protocol.hpp"
#include "pmi/process_mapping.hpp"

namespace iolaus::pmi {
namespace {

using namespace std::string_literals;

std::vector<std::uint32_t> hosts_of_ranks(const std::vector<MappingBlock>& blocks) {
    std::vector<std::uint32_t> hosts;
    for (const MappingBlock& block : blocks) {
        for (std::uint32_t offset = 0; offset < block.count; ++offset)
            hosts.insert(hosts.end(), block.each, block.first + offset);
    }
    return hosts;
}

std::vector<MappingBlock> triples_of(const std::string& mapping) {
    std::vector<MappingBlock> blocks;
    for (auto at = mapping.find(",("); at != mapping.npos; at = mapping.find(",(", at + 1)) {
        MappingBlock& block = blocks.emplace_back();
        EXPECT_EQ(std::sscanf(&mapping[at], ",(%u,%u,%u)", &block.first, &block.count, &block.each), 3);
    }
    return blocks;
}

TEST(ProcessMapping, CoversEveryRankWithTriples) {
    EXPECT_EQ(process_mapping({{0, 1, 1}}, 100000), "(vector,(0,1,100000))");
    EXPECT_EQ(process_mapping({{1, 2, 1}}, 4), "(vector,(0,2,1),(0,2,1))");
    EXPECT_EQ(process_mapping({{1, 1, 2}, {2, 1, 1}}, 5), "(vector,(0,1,2),(1,1,1),(0,1,2))");
    EXPECT_EQ(process_mapping({{7, 1, 2}, {3, 1, 2}}, 3), "(vector,(0,1,2),(1,1,1))");
    EXPECT_EQ(process_mapping({{1, 782, 128}}, 100000), "(vector,(0,781,128),(781,1,32))");
}

TEST(ProcessMapping, AgreesWithRandomLayouts) {
    for (unsigned seed = 0; seed < 500; ++seed) {
        std::mt19937 random(seed);
        const auto below = [&](std::uint32_t end) { return static_cast<std::uint32_t>(random() % end); };
        std::vector<MappingBlock> cycle(1 + below(4));
        for (MappingBlock& block : cycle) block = {below(5), 1 + below(3), 1 + below(3)};
        const std::uint32_t ranks = 1 + below(60);

        const auto one_turn = hosts_of_ranks(cycle);
        std::map<std::uint32_t, std::uint32_t> nodes;
        std::vector<std::uint32_t> expected;
        for (std::uint32_t rank = 0; rank < ranks; ++rank) {
            expected.push_back(nodes.try_emplace(one_turn[rank % one_turn.size()], nodes.size()).first->second);
        }
        ASSERT_EQ(hosts_of_ranks(triples_of(process_mapping(cycle, ranks).value())), expected)
            << "seed " << seed;
    }
}

TEST(ProcessMapping, ALongOneTakesTheFormThatItsLibraryReads) {
    const std::vector<MappingBlock> round_robin{{1, 1000, 1}};
    const auto for_library = [&](const char* file) {
        return process_mapping(round_robin, 100000, MappingReader::of_library(file).value_or(MappingReader{}));
    };
    EXPECT_EQ(for_library("libother.so"), std::nullopt);
    EXPECT_EQ(for_library("libmpich.so.12.2.2"), "(vector,(0,1000,1))");
    EXPECT_EQ(for_library("libmpi.so.12.4.1"), "(vector,(0,1000,1))");
    for (const char* file : {"libmpi.so.12.0.0", "libmpi.so.12.6.2"}) {
        EXPECT_EQ(hosts_of_ranks(triples_of(for_library(file).value())).size(), 100000) << file;
    }
}

TEST(NameTable, KeepsTheFirstPublication) {
    NameTable table;
    EXPECT_TRUE(table.publish("a", "1"));
    EXPECT_FALSE(table.publish("a", "2"));
    EXPECT_EQ(table.lookup("a"), "1");
    EXPECT_TRUE(table.unpublish("a"));
    EXPECT_FALSE(table.unpublish("a"));
    EXPECT_TRUE(table.publish("a", "3", true));
    EXPECT_EQ(table.lookup("a"), "3");
    EXPECT_EQ(table.lookup("a"), std::nullopt);
}

TEST(NameTable, IsBounded) {
    NameTable table;
    EXPECT_FALSE(table.publish("a", std::string(longest_publication, 'v')));
    const std::string value(longest_publication / 2, 'v');
    std::size_t count = 0;
    while (table.publish(std::to_string(count), value)) ++count;
    EXPECT_EQ(count, name_table_capacity / value.size() - 1);
    EXPECT_TRUE(table.unpublish("0") && table.publish("b", value));
}

TEST(NameProtocol, WaitsForAWholeRequestAndRefusesNonsense) {
    const std::string bytes = "\2\0\0\0\7\0\0\0LOOKUP\0\2\0\0\0a\0"s;
    EXPECT_EQ(encode_name_request({"LOOKUP", "a"}), bytes);
    for (std::size_t length = 0; length <= bytes.size(); ++length) {
        std::string_view input(bytes.data(), length);
        EXPECT_EQ(take_name_request(input).has_value(), length == bytes.size());
        EXPECT_EQ(input.size(), length % bytes.size());
    }
    std::string_view nonsense = "GET / HTTP/1.0";
    EXPECT_THROW(take_name_request(nonsense), Error);
    NameTable table;
    EXPECT_EQ(serve_name_request(table, {}), "FAILURE");
}

}  // namespace
}  // namespace iolaus::pmi
