#include "launcher/hosts/host_list.hpp"

#include <strings.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/host_pattern.hpp"
#include "launcher/hosts/limits.hpp"
#include "launcher/hosts/typed_text.hpp"

namespace iolaus::planning {
namespace {

bool is_all_digits(std::string_view text) {
    return !text.empty() && text.find_first_not_of("0123456789") == text.npos;
}

bool has_ranges(const HostEntry& entry) {
    return entry.name.find('[') != std::string::npos;
}

std::string_view without_final_dot(std::string_view name) {
    return name.substr(0, name.size() - (name.ends_with('.') ? 1 : 0));
}

bool is_same_name(std::string_view one, std::string_view other) {
    one = without_final_dot(one);
    other = without_final_dot(other);
    return one.size() == other.size() && strncasecmp(one.data(), other.data(), one.size()) == 0;
}

/// Adds `next` to the last entry, if they name one host and agree about it.
bool merge_into_last(std::vector<HostEntry>& entries, const HostEntry& next) {
    if (entries.empty() || has_ranges(next)) return false;
    HostEntry& last = entries.back();
    const auto agree = [](const std::string& one, const std::string& other) {
        return one.empty() || other.empty() || one == other;
    };
    if (!is_same_name(last.name, next.name)) return false;
    if (!agree(last.user, next.user) || !agree(last.binding, next.binding)) return false;
    if (last.slots + next.slots > max_host_slots) {
        fail("{} has more than the limit of {} slots", last.name, max_host_slots);
    }
    last.slots += next.slots;
    last.mentions += next.mentions;
    last.states_slots = true;
    last.max_slots = std::min(last.max_slots + next.max_slots, max_job_ranks);
    if (last.user.empty()) last.user = next.user;
    if (last.binding.empty()) last.binding = next.binding;
    return true;
}

/// Where the name ends: at the colon before the slots, if there is one.
std::size_t end_of_name(std::string_view item) {
    if (is_ipv6_address(item)) return item.size();
    const std::size_t bracket = item.rfind(']');
    return std::min(item.find(':', bracket == item.npos ? 0 : bracket), item.size());
}

HostListBuilder scan_host_list(std::string_view text, std::string_view source) {
    HostListBuilder list(source);
    for (std::string_view item; !(item = take_list_item(text)).empty();) {
        try {
            HostEntry entry = parse_host_item(item);
            entry.states_slots = entry.slots != 0;
            entry.slots = std::max(entry.slots, 1U);
            list.add(std::move(entry));
        } catch (const Error& error) {
            fail("{}: {}: {}", source, excerpt(item), error.what());
        }
    }
    return list;
}

}  // namespace

std::uint64_t HostList::total_slots() const {
    std::uint64_t total = 0;
    for (const HostEntry& entry : entries) total += entry.slots;
    return total;
}

void HostListSize::add(HostListSize more) {
    hosts += more.hosts;
    bytes += more.bytes;
    if (hosts > max_hosts) fail("more than the limit of {} hosts in all", max_hosts);
    if (bytes > max_text_bytes)
        fail("more than the limit of {} MiB with ranges written out", max_text_bytes >> 20);
}

void HostListBuilder::add(HostEntry entry) {
    const HostPattern pattern(entry.name);
    if (merge_into_last(list_.entries, entry)) return;
    const std::uint64_t bytes_each = pattern.longest() + entry.user.size() + entry.binding.size();
    size_.add({pattern.count(), pattern.count() * bytes_each});
    list_.entries.push_back(std::move(entry));
}

HostList HostListBuilder::finish() {
    if (list_.entries.empty()) fail("{}: no host is listed", list_.source);
    if (std::none_of(list_.entries.begin(), list_.entries.end(), has_ranges)) return std::move(list_);
    std::vector<HostEntry> expanded;
    expanded.reserve(size_.hosts);
    for (HostEntry& entry : list_.entries) {
        for (std::string& name : HostPattern(entry.name).names()) {
            entry.name = std::move(name);
            if (!merge_into_last(expanded, entry)) expanded.push_back(entry);
        }
    }
    return {std::move(list_.source), std::move(expanded)};
}

std::string host_key(std::string_view name) {
    return lower_case(without_final_dot(name));
}

std::uint32_t parse_slots(std::string_view text) {
    if (text.empty()) fail("the number of slots is missing; write one, as in HOST:4");
    if (!is_all_digits(text)) fail("{} is not a number of slots; write digits, as in HOST:4", excerpt(text));
    const auto slots = parse_number<std::uint32_t>(text);
    if (!slots || *slots > max_host_slots) fail("more than the limit of {} slots", max_host_slots);
    if (*slots == 0) fail("a host needs at least 1 slot; leave it out to run nothing there");
    return *slots;
}

std::string parse_user(std::string_view text) {
    const auto is_plain = [](char letter) { return letter > ' ' && letter <= '~' && letter != '='; };
    if (text.empty() || text.size() > max_name_bytes || text.front() == '-' ||
        !std::all_of(text.begin(), text.end(), is_plain)) {
        fail("{} is not a user name; write USER@HOST or HOST user=USER", excerpt(text));
    }
    return std::string(text);
}

HostEntry parse_host_item(std::string_view text) {
    HostEntry entry{.slots = 0};
    if (const std::size_t at = text.rfind('@'); at != text.npos) {
        entry.user = parse_user(text.substr(0, at));
        text.remove_prefix(at + 1);
    }
    std::string_view name = text.substr(0, end_of_name(text));
    if (name.size() < text.size()) entry.slots = parse_slots(text.substr(name.size() + 1));
    if (name.starts_with('[') && name.ends_with(']') && is_ipv6_address(name.substr(1, name.size() - 2))) {
        name = name.substr(1, name.size() - 2);
    }
    if (is_all_digits(name)) fail("{} is a number, not a host; write HOST:SLOTS", excerpt(name));
    entry.name = name;
    return entry;
}

HostList parse_host_list(std::string_view text, std::string_view source) {
    return scan_host_list(text, source).finish();
}

HostListSize measure_host_list(std::string_view text, std::string_view source) {
    return scan_host_list(text, source).size();
}

}  // namespace iolaus::planning
