#include <gtest/gtest.h>

#include <random>
#include <set>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/ranges.hpp"
#include "base/text.hpp"

namespace iolaus {
namespace {

TEST(RangeSet, AgreesWithAPlainSet) {
    std::mt19937 random(1);
    RangeSet ranges;
    std::set<std::uint32_t> plain;
    for (int step = 0; step < 2000; ++step) {
        const auto piece = RangeSet::counting(random() % 100, random() % 8);
        const bool adding = random() % 2 == 0;
        adding ? ranges.add(piece) : ranges.remove(piece);
        for (const std::uint32_t member : piece.members())
            adding ? void(plain.insert(member)) : void(plain.erase(member));
        ASSERT_EQ(ranges.members(), std::vector(plain.begin(), plain.end()));
        ASSERT_EQ(ranges.intersection(piece), adding ? piece : RangeSet());
        ASSERT_EQ(RangeSet::parse(ranges.text()), ranges);
    }
}

TEST(RangeSet, RefusesMalformedText) {
    for (const char* text : {"1,", "-1", "3-2", "a", "1-", "4294967296"})
        EXPECT_FALSE(RangeSet::parse(text)) << text;
}

TEST(Text, FoldsHostNames) {
    EXPECT_EQ(fold_host_names({"node1", "node2", "login", "node10", "node3"}), "node[1-3,10],login");
    EXPECT_EQ(fold_host_names({"n08-ib", "n09-ib", "n10-ib"}), "n[08-10]-ib");
    EXPECT_EQ(fold_host_names({"a7"}), "a7");
}

TEST(Text, QuotesForTheShell) {
    EXPECT_EQ(shell_quote("/usr/bin/a.out"), "/usr/bin/a.out");
    EXPECT_EQ(shell_quote("it's $HOME"), R"('it'\''s $HOME')");
    EXPECT_EQ(shell_quote(""), "''");
}

TEST(Wire, RoundTripsAndRefusesEveryTruncation) {
    using Value =
        std::tuple<int, double, std::optional<std::string>, std::variant<bool, std::vector<RangeSet>>>;
    const Value value{-5, 0.25, "text", std::vector<RangeSet>{{1, 2, 9}, {}}};
    const std::string bytes = wire::encode(value);
    EXPECT_EQ(wire::decode<Value>(bytes), value);
    for (std::size_t length = 0; length < bytes.size(); ++length) {
        EXPECT_THROW(wire::decode<Value>(bytes.substr(0, length)), Error);
    }
}

}  // namespace
}  // namespace iolaus
