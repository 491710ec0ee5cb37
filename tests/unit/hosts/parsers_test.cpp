#include <gtest/gtest.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/host_file.hpp"
#include "launcher/hosts/limits.hpp"
#include "launcher/hosts/rank_map.hpp"
#include "launcher/hosts/slurm.hpp"
#include "launcher/hosts/soft_count.hpp"

namespace iolaus::planning {
namespace {

using namespace std::string_literals;
using Cases = std::vector<std::pair<std::string, std::string>>;

std::string describe(const HostList& list) {
    std::vector<std::string> entries;
    for (const HostEntry& entry : list.entries) {
        entries.push_back(
            fmt::format("{}{}:{}", entry.user.empty() ? "" : entry.user + "@", entry.name, entry.slots));
        if (entry.max_slots != 0) entries.back() += fmt::format("/{}", entry.max_slots);
        if (!entry.binding.empty()) entries.back() += "=" + entry.binding;
    }
    return join(entries, " ");
}

/// Each input must give its text, as a result or as an error.
void check(const Cases& cases, const std::function<std::string(const std::string&)>& parse) {
    for (const auto& [input, expected] : cases) {
        std::string outcome;
        try {
            outcome = parse(input);
        } catch (const Error& error) {
            outcome = error.what();
        }
        EXPECT_EQ(outcome, expected) << input.substr(0, 100);
    }
}

std::string host_file(const std::string& text) {
    return describe(parse_host_file(text, "f"));
}

std::string encode(std::u32string_view text, std::size_t width, bool big_endian) {
    std::string bytes;
    for (const char32_t code : text) {
        for (std::size_t i = 0; i < width; ++i)
            bytes += static_cast<char>(code >> 8 * (big_endian ? width - 1 - i : i));
    }
    return bytes;
}

TEST(HostFile, ReadsEveryWayOfWritingSlots) {
    for (const char* text :
         {"a:2\nb", "a slots=2\nb\tslots=1\n", "a 2\nb 1\n", "a\nA\nb\n", "a : 2\nb\n", "a SLOTS = 2\nb\n",
          "a:slots=2\nb", "a cpu=2\nb count=1\n", "a:2 slots=2\nb\n", "a:2, b\n", "a:02,\nb,\n",
          "# rack\n\n a:2 # head\n\tb#spare\n", "a:2\r\nb\r\n\x1a", "a:2\rb\r",
          "\xef\xbb\xbf"
          "a:2\n\xef\xbb\xbf"
          "b\n",
          "a\xc2\xa0"
          "2\nb\xe2\x80\x8b\n",
          "a\xa0"
          "2 # caf\xe9\x85 c\nb\n",
          "a:2\xe2\x80\xa8"
          "b"}) {
        check({{text, "a:2 b:1"}}, host_file);
    }
}

TEST(HostFile, ReadsWideEncodings) {
    for (const std::size_t width : {2, 4}) {
        for (const bool big_endian : {false, true}) {
            for (const auto* text : {U"\ufeffa:2 # \u0a0a\r\nb\r\n", U"a:2\nb"}) {
                EXPECT_EQ(host_file(encode(text, width, big_endian)), "a:2 b:1") << width << big_endian;
            }
        }
    }
}

TEST(HostFile, ReadsRangesAddressesAndSettings) {
    check({{"n[08-10] slots=4", "n08:4 n09:4 n10:4"},
           {"n1\nn[1 - 2, 7]:2", "n1:3 n2:2 n7:2"},
           {"a\nb\na", "a:1 b:1 a:1"},
           {"a:2 user=ann binding=user:0,1\nbob@b", "ann@a:2=user:0,1 bob@b:1"},
           {"a slots=2 max-slots=4\nb max_slots=3", "a:2/4 b:3/3"},
           {"::1\n[fe80::1%eth0]:4\n2001:db8::2 slots=2", "::1:1 fe80::1%eth0:4 2001:db8::2:2"}},
          host_file);
}

TEST(HostFile, NamesTheLineTheTextAndTheFix) {
    check({{"a\r\n\r\nb:four # x\r\n",
            "f:3: 'b:four': 'four' is not a number of slots; write digits, as in HOST:4"},
           {"a:", "f:1: 'a:': the number of slots is missing; write one, as in HOST:4"},
           {"a:0", "f:1: 'a:0': a host needs at least 1 slot; leave it out to run nothing there"},
           {"a -1", "f:1: 'a -1': '-1' is not a number of slots; write digits, as in HOST:4"},
           {"a:2 slots=4", "f:1: 'a:2 slots=4': the number of slots is given twice, as 2 and 4; keep one"},
           {"a slots 4", "f:1: 'a slots 4': 'slots' is not a setting; write slots=4"},
           {"a gpus=4", "f:1: 'a gpus=4': 'gpus' is not a setting; use slots=, max_slots=, user= or binding="},
           {"a:2 iface=lo", "f:1: 'a:2 iface=lo': an interface cannot be set here; use -iface"},
           {"a b",
            "f:1: 'a b': 'b' is neither a number of slots nor a setting; give each host a line, and start a "
            "comment with #"},
           {"  4 a", "f:1: '4 a': the host must come first; write HOST:4"},
           {"a,4", "f:1: 'a,4': '4' is a number, not a host; write HOST:SLOTS"},
           {", 4\n", "f:1: ', 4': '4' is a number, not a host; write HOST:SLOTS"},
           {"a:4 max_slots=2",
            "f:1: 'a:4 max_slots=2': max_slots=2 is less than the 4 slots; raise it or remove it"},
           {"n[4-1]", "f:1: 'n[4-1]': the range '4-1' runs backwards; write 1-4"},
           {"n[1 2]", "f:1: 'n[1 2]': '1 2' is not a range of numbers; write one as in n[01-16]"},
           {"n[1-2", "f:1: 'n[1-2': ']' is missing; write a range as in n[01-16]"},
           {"n{1..2}", "f:1: 'n{1..2}': a host name cannot contain '{'; write a range as in n[01-16]"},
           {"-v", "f:1: '-v': a host name cannot start with '-'; remove it"},
           {"a user=-v", "f:1: 'a user=-v': '-v' is not a user name; write USER@HOST or HOST user=USER"},
           {"n\xe2\x80\x93"
            "1",
            R"(f:1: 'n\xe2\x80\x931': a host name cannot contain '\xe2'; retype it in plain ASCII)"},
           {"node1\0x"s, R"(f:1: 'node1\x00x': a host name cannot contain '\x00'; retype it in plain ASCII)"},
           {"# nothing\n", "f: no host is listed"},
           {"", "f: no host is listed"}},
          host_file);
}

TEST(HostFile, RefusesWhatIsBeyondTheLimits) {
    const std::string cut = "f:1: '" + std::string(60, 'a') + "...': ";
    check(
        {{"n[0-1000000]", "f:1: 'n[0-1000000]': more than the limit of 1000000 hosts; check the range"},
         {"n[0-18446744073709551615]",
          "f:1: 'n[0-18446744073709551615]': more than the limit of 1000000 hosts; check the range"},
         {"r[0-999]n[0-1000]",
          "f:1: 'r[0-999]n[0-1000]': more than the limit of 1000000 hosts; check the range"},
         {"n[1-1000000]\nm", "f:2: 'm': more than the limit of 1000000 hosts in all"},
         {"a:99999999999", "f:1: 'a:99999999999': more than the limit of 1000000 slots"},
         {"a:1000000\na", "f:2: 'a': a has more than the limit of 1000000 slots"},
         {std::string(200, 'a') + "[1-999999]", cut + "more than the limit of 64 MiB with ranges written out"},
         {std::string(256, 'a'), cut + "a host name is longer than the limit of 255 bytes"},
         {std::string(max_line_bytes + 1, 'a'), cut + "longer than the limit of 1 MiB"}},
        host_file);
}

TEST(HostList, ReadsItemsAndNamesTheBadOne) {
    check({{"a:2,b, c d", "a:2 b:1 c:1 d:1"},
           {"n[1,3]:2,ann@b", "n1:2 n3:2 ann@b:1"},
           {"a,b:0", "-hosts: 'b:0': a host needs at least 1 slot; leave it out to run nothing there"},
           {"./f",
            "-hosts: './f': a host name cannot contain '/'; give a host file with -f, and start a comment with "
            "#"},
           {",", "-hosts: no host is listed"}},
          [](const std::string& text) { return describe(parse_host_list(text, "-hosts")); });
}

TEST(Slurm, ReadsTheHostListGrammar) {
    check({{"n[08-11]", "n08 n09 n10 n11"},
           {"n[098-100]", "n098 n099 n100"},
           {"n[8-11]", "n8 n9 n10 n11"},
           {"n[9-10,09]", "n9 n10 n09"},
           {"r[1-2]n[01-02]", "r1n01 r1n02 r2n01 r2n02"},
           {"gpu_a[1-2]", "gpu_a1 gpu_a2"},
           {"n[1-2]-ib", "n1-ib n2-ib"},
           {"c-[01-02],b7", "c-01 c-02 b7"},
           {"a[1-600000],b[1-600000]", "more than the limit of 1000000 hosts in all"}},
          [](const std::string& text) { return join(parse_slurm_hosts(text), " "); });
}

TEST(Slurm, ReadsCounts) {
    check({{"2(x3),1", "2221"},
           {"4,3", "43"},
           {"2(x", "'2(x' is not a count such as 4 or 4(x2)"},
           {"2(x0)", "'2(x0)' is not a count such as 4 or 4(x2)"},
           {"1(x4000000000)", "more than the limit of 1000000 hosts"}},
          [](const std::string& text) {
              std::string counts;
              for (const std::uint32_t count : parse_slurm_counts(text)) counts += std::to_string(count);
              return counts;
          });
}

TEST(RankMap, ReadsHydrasGrammar) {
    const std::string advice = "; write a map as in 0,1,(2,4,8),[0,1]x2";
    check({{"2, 0,0,1", "2001"},
           {"(vector,[(0,2,2)]x2,2)", "001100112"},
           {"[[0]x2,1]x2", "001001"},
           {"0,3", "-rankmap: there is no host 3: the list has 3 hosts, numbered from 0"},
           {"0,", "-rankmap: expected a host's number at the end" + advice},
           {"0;1", "-rankmap: expected ',' at ';1'" + advice},
           {"(0,1,0)", "-rankmap: expected a count at '0)'" + advice},
           {"[0,1]x4000000000",
            "-rankmap: more than the limit of 4000000 items when written out; a short map repeats by itself"},
           {"(0,3,4000000000)", "-rankmap: more than the limit of 100000000 ranks"},
           {std::string(100000, '['), "-rankmap: brackets are nested deeper than the limit of 16"}},
          [](const std::string& text) {
              std::string hosts;
              for (const SlotRun& run : parse_rank_map(text, 3)) hosts.append(run.count, '0' + run.host);
              return hosts;
          });
}

TEST(RankFile, ReadsPlacesAndCores) {
    check({{"rank 1=b slot=1:0-2\r\nRank 0 = +n1 slot = 0, 1 # x\nrank 2=b\n", "y:1 b:2 0=0,1 1=1:0-2"},
           {"rank 0=a\nrank 2=a", "f has no line for rank 1; add one"},
           {"rank 0=a\nrank 0=b", "f:2: 'rank 0=b': rank 0 is also on line 1; keep one"},
           {"a slots=2", "f:1: 'a slots=2': not a rank's place; write a line as in rank 0=HOST slot=0-3"},
           {"rank 0=+n2", "f:1: 'rank 0=+n2': there is no host '+n2': the list has 2 hosts, numbered from +n0"},
           {"rank 0=n[1-2]", "f:1: 'rank 0=n[1-2]': a rank runs on one host; give its name alone"},
           {"rank 0=a slot=x",
            "f:1: 'rank 0=a slot=x': 'slot=x' is not a list of cores; write slot=0-3, or slot=1:0-3 for those "
            "of package 1"},
           {"rank 1000000=a", "f:1: 'rank 1000000=a': more than the limit of 1000000 ranks in a rank file"}},
          [](const std::string& text) {
              const RankFile file = parse_rank_file(text, "f", {"x", "y"});
              std::string places = describe(file.hosts);
              for (const auto& [rank, cores] : file.cores) places += fmt::format(" {}={}", rank, cores);
              return places;
          });
}

TEST(SoftCount, TakesTheLargestThatFitsElseTheSmallest) {
    check({{"1:100", "7"},
           {"2:10:2", "6"},
           {"2:10:2,7", "7"},
           {"20:1:-5", "5"},
           {"-4:30:6", "2"},
           {"0:30:9,12", "9"},
           {"11:20", "soft: '11:20' allows no count from 1 to 10"},
           {"0", "soft: '0' allows no count from 1 to 10"},
           {"4:2", "soft: the step of '4:2' does not lead from its first count to its last"},
           {"1:4:0", "soft: the step of '1:4:0' does not lead from its first count to its last"},
           {"1-4", "soft: '1-4' is not N, FIRST:LAST or FIRST:LAST:STEP"}},
          [](const std::string& text) { return std::to_string(choose_soft_count(text, 10, 7)); });
}

}  // namespace
}  // namespace iolaus::planning
