#include "base/environment.hpp"

#include <gtest/gtest.h>

#include "base/wire.hpp"

namespace iolaus {
namespace {

using namespace std::string_literals;

TEST(Environment, ReadsTextAsGetenvWould) {
    const Environment environment = Environment::from_text("B=1\0junk\0A=x=y\0B=2\0C=\0"s);
    EXPECT_EQ(environment.text(), "A=x=y\0B=1\0C=\0"s);
    EXPECT_EQ(environment.get("C"), "");
    EXPECT_EQ(environment.get("junk"), std::nullopt);
}

TEST(Environment, KeepsTheChangesOfACopyApart) {
    const Environment original = Environment::from_text("B=1\0D=1\0F=1\0H=1\0"s);
    Environment copy = original;
    for (const char* name : {"A", "D", "E", "I"}) copy.set(name, "2");
    for (const char* name : {"B", "E", "G"}) copy.set_default(name, "3");
    EXPECT_EQ(copy.text(), "A=2\0B=1\0D=2\0E=2\0F=1\0G=3\0H=1\0I=2\0"s);
    for (const char* name : {"I", "D", "F", "Z"}) copy.unset(name);
    EXPECT_EQ(copy.text(), "A=2\0B=1\0E=2\0G=3\0H=1\0"s);
    EXPECT_EQ(original.text(), "B=1\0D=1\0F=1\0H=1\0"s);
}

TEST(Environment, ForgetsAnUnsetNameUntilItIsSetAgain) {
    Environment environment = Environment::from_text("A=1\0B=1\0C=1\0"s);
    for (const char* name : {"A", "B", "C"}) environment.unset(name);
    EXPECT_TRUE(environment.begin() == environment.end());
    EXPECT_FALSE(environment.has("A"));
    EXPECT_EQ(environment.get("C"), std::nullopt);
    environment.set_default("B", "2");
    EXPECT_EQ(environment.text(), "B=2\0"s);
}

TEST(Environment, TravelsWithItsChanges) {
    Environment environment = Environment::from_text("A=1\0B=line\nline\0"s);
    environment.merge({{"A", ""}, {"C", "3"}});
    EXPECT_EQ(wire::decode<Environment>(wire::encode(environment)).text(), "A=\0B=line\nline\0C=3\0"s);
}

}  // namespace
}  // namespace iolaus
