#include <gtest/gtest.h>

#include "base/text.hpp"

namespace iolaus {
namespace {

TEST(Printable, LeavesOrdinaryTextAlone) {
    const std::string text = "a b\\n ~ é 計算 ▇ \U0001f600";
    EXPECT_EQ(printable(text), text);
}

TEST(Printable, EscapesControls) {
    EXPECT_EQ(printable(std::string("\33[2J\r\n\t\x7f\0", 9)), R"(\x1b[2J\x0d\n\t\x7f\x00)");
    EXPECT_EQ(printable("\xc2\x9b"), R"(\xc2\x9b)");  // CSI, a C1 control
    EXPECT_EQ(printable("\xe2\x80\xa8"), R"(\xe2\x80\xa8)");  // the line separator
    EXPECT_EQ(printable("a\nb\tc", "\n"), "a\nb\\tc");
}

TEST(Printable, EscapesMalformedUtf8) {
    for (const char* text :
         {"\x9b", "\xc0\x9b", "\xe0\x80\x9b", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x96"})
        EXPECT_EQ(printable(text).size(), 4 * std::string_view(text).size()) << printable(text);
    EXPECT_EQ(printable("\xe2\33z"), R"(\xe2\x1bz)");
}

}  // namespace
}  // namespace iolaus
