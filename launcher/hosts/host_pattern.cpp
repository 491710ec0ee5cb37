#include "launcher/hosts/host_pattern.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/limits.hpp"
#include "launcher/hosts/typed_text.hpp"

namespace iolaus::planning {
namespace {

bool is_name_letter(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || letter == '.' || letter == '-' || letter == '_';
}

std::string_view remedy_for_letter(char letter) {
    if (letter == '{' || letter == ']') return "write a range as in n[01-16]";
    if (letter == '/') return "give a host file with -f, and start a comment with #";
    if (letter == '=' || letter == '*') return "write slots as HOST:4 or HOST slots=4";
    if (letter == '$') return "write the name out, since variables are not expanded";
    if (letter == '^') return "leave out the hosts that are not wanted";
    if (letter < ' ' || letter > '~') return "retype it in plain ASCII";
    return "use letters, digits, '.', '-' and '_', and start a comment with #";
}

void check_name_letters(std::string_view text) {
    const auto* wrong = std::find_if_not(text.begin(), text.end(), is_name_letter);
    if (wrong == text.end()) return;
    fail("a host name cannot contain {}; {}", excerpt({wrong, 1}), remedy_for_letter(*wrong));
}

}  // namespace

HostPattern::HostPattern(std::string_view text) {
    if (text.empty()) fail("the host name is missing; write HOST or HOST:SLOTS");
    // ssh would take such a name for an option.
    if (text.front() == '-') fail("a host name cannot start with '-'; remove it");
    for (std::size_t open = 0; (open = text.find('[')) != text.npos;) {
        const std::size_t close = text.find(']', open);
        if (close == text.npos) fail("']' is missing; write a range as in n[01-16]");
        add_part(text.substr(0, open), text.substr(open + 1, close - open - 1));
        text.remove_prefix(close + 1);
    }
    if (!parts_.empty() || !is_ipv6_address(text)) check_name_letters(text);
    lengthen(text.size());
    suffix_ = text;
}

void HostPattern::add_part(std::string_view prefix, std::string_view ranges) {
    check_name_letters(prefix);
    Part part{.prefix = std::string(prefix)};
    std::uint64_t numbers = 0;
    std::size_t widest = 0;
    for (const std::string_view range : split(ranges, ',')) {
        const std::size_t dash = range.find('-');
        const std::string_view low = trim(range.substr(0, dash));
        const std::string_view high = dash == range.npos ? low : trim(range.substr(dash + 1));
        const auto first = parse_number<std::uint64_t>(low);
        const auto last = parse_number<std::uint64_t>(high);
        if (!first || !last) fail("{} is not a range of numbers; write one as in n[01-16]", excerpt(range));
        if (*last < *first) fail("the range {} runs backwards; write {}-{}", excerpt(range), *last, *first);
        numbers += std::min<std::uint64_t>(*last - *first, max_hosts) + 1;
        if (numbers * count_ > max_hosts) fail("more than the limit of {} hosts; check the range", max_hosts);
        widest = std::max({widest, low.size(), high.size()});
        part.ranges.push_back({*first, *last, low.size()});
    }
    count_ *= static_cast<std::uint32_t>(numbers);
    lengthen(prefix.size() + widest);
    parts_.push_back(std::move(part));
}

void HostPattern::lengthen(std::size_t bytes) {
    longest_ += bytes;
    if (longest_ > max_name_bytes) fail("a host name is longer than the limit of {} bytes", max_name_bytes);
}

std::vector<std::string> HostPattern::names() const {
    std::vector<std::string> names(1);
    for (const Part& part : parts_) {
        std::vector<std::string> longer;
        for (const std::string& start : names) {
            for (const Range& range : part.ranges) {
                for (std::uint64_t step = 0; step <= range.last - range.first; ++step) {
                    longer.push_back(
                        fmt::format("{}{}{:0{}}", start, part.prefix, range.first + step, range.width));
                }
            }
        }
        names = std::move(longer);
    }
    for (std::string& name : names) name += suffix_;
    return names;
}

std::string_view take_list_item(std::string_view& list) {
    constexpr std::string_view separators = ", \t\r\n";
    list.remove_prefix(std::min(list.find_first_not_of(separators), list.size()));
    std::size_t end = 0;
    for (bool in_brackets = false; end < list.size(); ++end) {
        if (list[end] == '[' || list[end] == ']') in_brackets = list[end] == '[';
        if (!in_brackets && separators.find(list[end]) != separators.npos) break;
    }
    const std::string_view item = list.substr(0, end);
    list.remove_prefix(end);
    return item;
}

bool is_ipv6_address(std::string_view text) {
    if (text.find(':') == text.npos) return false;
    const std::string address(text.substr(0, text.find('%')));
    const std::string_view zone = text.substr(std::min(address.size() + 1, text.size()));
    in6_addr parsed{};
    return address.find('\0') == address.npos && inet_pton(AF_INET6, address.c_str(), &parsed) == 1 &&
           std::all_of(zone.begin(), zone.end(), is_name_letter);
}

}  // namespace iolaus::planning
