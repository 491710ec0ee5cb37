#include "launcher/hosts/host_file.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/host_pattern.hpp"
#include "launcher/hosts/typed_text.hpp"

namespace iolaus::planning {
namespace {

/// A line may give a setting twice only with the same value.
template <typename Value>
void set_once(Value& field, const Value& value, std::string_view what) {
    if (field != Value{} && field != value)
        fail("{} is given twice, as {} and {}; keep one", what, field, value);
    field = value;
}

void apply_setting(HostEntry& entry, std::string_view word) {
    const std::size_t equals = word.find('=');
    const std::string_view value = word.substr(equals + 1);
    std::string key = lower_case(word.substr(0, equals));
    std::replace(key.begin(), key.end(), '-', '_');

    if (is_among(key, "slots slot cpu cpus count np ppn")) {
        set_once(entry.slots, parse_slots(value), "the number of slots");
    } else if (is_among(key, "max_slots maxslots slots_max max_cpu cpu_max max_count count_max")) {
        set_once(entry.max_slots, parse_slots(value), "max_slots");
    } else if (is_among(key, "user username user_name")) {
        set_once(entry.user, parse_user(value), "the user");
    } else if (key == "binding") {
        if (value.empty()) fail("the binding is missing; write one, as in binding=core");
        set_once(entry.binding, lower_case(value), "the binding");
    } else if (key == "port") {
        fail("a port cannot be set here; set it in ~/.ssh/config");
    } else if (is_among(key, "iface ifhn")) {
        fail("an interface cannot be set here; use -iface");
    } else {
        fail("{} is not a setting; use slots=, max_slots=, user= or binding=", excerpt(word.substr(0, equals)));
    }
}

/// Includes invalid counts such as -1 or 2.5, so that they get a fitting message, but not IPv4 addresses.
bool looks_like_number(std::string_view word) {
    return word.find_first_not_of("+-.0123456789") == word.npos && word.find('.') == word.rfind('.');
}

void apply_word(HostEntry& entry, std::string_view word) {
    if (word.find('=') != word.npos) {
        apply_setting(entry, word);
    } else if (looks_like_number(word)) {
        set_once(entry.slots, parse_slots(word), "the number of slots");
    } else if (lower_case(word).starts_with("slot")) {
        fail("{} is not a setting; write slots=4", excerpt(word));
    } else {
        fail("{} is neither a number of slots nor a setting; give each host a line, and start a comment with #",
             excerpt(word));
    }
}

/// Parses the words that follow the host names.
HostEntry settings_of_line(const std::vector<std::string>& words) {
    HostEntry settings{.slots = 0};
    for (std::size_t i = 1; i < words.size(); ++i) apply_word(settings, words[i]);
    return settings;
}

HostEntry with_settings(HostEntry entry, const HostEntry& settings) {
    if (settings.slots != 0) set_once(entry.slots, settings.slots, "the number of slots");
    if (!settings.user.empty()) set_once(entry.user, settings.user, "the user");
    entry.binding = settings.binding;
    entry.max_slots = settings.max_slots;
    entry.states_slots = entry.slots != 0 || entry.max_slots != 0;
    if (entry.slots == 0) entry.slots = std::max(entry.max_slots, 1U);  // as in Open MPI
    if (entry.max_slots != 0 && entry.max_slots < entry.slots) {
        fail("max_slots={} is less than the {} slots; raise it or remove it", entry.max_slots, entry.slots);
    }
    return entry;
}

/// Torque's `node1:ppn=4` becomes `node1 ppn=4`.
void detach_setting_from_host(std::vector<std::string>& words) {
    const std::size_t equals = words.front().find('=');
    if (equals == std::string::npos) return;
    const std::size_t colon = words.front().rfind(':', equals);
    if (colon == std::string::npos || colon == 0) return;
    words.push_back(words.front().substr(colon + 1));
    words.front().resize(colon);
}

void add_host_line(HostListBuilder& list, std::string_view line, std::uint32_t number) {
    std::vector<std::string> words = words_of_line(line);
    detach_setting_from_host(words);
    if (words.size() == 2 && parse_number<unsigned>(words[0]) && !parse_number<unsigned>(words[1])) {
        fail("the host must come first; write HOST:{}", words[0]);  // the output of uniq -c
    }
    const HostEntry settings = settings_of_line(words);
    std::string_view hosts = words.front();
    for (std::string_view item; !(item = take_list_item(hosts)).empty();) {
        HostEntry entry = with_settings(parse_host_item(item), settings);
        entry.line = number;
        list.add(std::move(entry));
    }
}

HostListBuilder scan_host_file(std::string_view bytes, std::string_view path) {
    HostListBuilder list(path);
    for_each_line(bytes, path,
                  [&](std::string_view line, std::uint32_t number) { add_host_line(list, line, number); });
    return list;
}

}  // namespace

HostList parse_host_file(std::string_view bytes, std::string_view path) {
    return scan_host_file(bytes, path).finish();
}

std::optional<HostList> read_optional_host_file(const std::string& path) {
    HostListBuilder list = scan_host_file(read_typed_file(path, "host file"), path);
    return list.size().hosts == 0 ? std::nullopt : std::optional(list.finish());
}

HostList read_host_file(const std::string& path) {
    return parse_host_file(read_typed_file(path, "host file"), path);
}

}  // namespace iolaus::planning
