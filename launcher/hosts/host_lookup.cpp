#include "launcher/hosts/host_lookup.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/limits.hpp"

namespace iolaus::planning {

HostLookup::HostLookup(const HostList& list) {
    for (const HostEntry& entry : list.entries) {
        Found& found = by_key_.try_emplace(host_key(entry.name), Found{&entry}).first->second;
        found.slots = std::min(found.slots + entry.slots, max_host_slots);
    }
}

const HostLookup::Found* HostLookup::find(std::string_view name) const {
    const auto found = by_key_.find(host_key(name));
    return found == by_key_.end() ? nullptr : &found->second;
}

void complete_from_file(HostList& list, const HostLookup& file, bool takes_slots) {
    for (HostEntry& entry : list.entries) {
        const auto* known = file.find(entry.name);
        if (known == nullptr) continue;
        if (takes_slots && !entry.states_slots) entry.slots = known->slots;
        if (entry.user.empty()) entry.user = known->first->user;
        entry.states_slots |= known->first->states_slots || known->slots > 1;
        entry.binding = known->first->binding;
        entry.max_slots = known->first->max_slots;
    }
}

std::string with_relative_hosts_named(std::string_view text, const HostList& known) {
    std::vector<std::string_view> names;
    std::unordered_set<std::string> seen;
    for (const HostEntry& entry : known.entries) {
        if (seen.insert(host_key(entry.name)).second) names.emplace_back(entry.name);
    }
    std::string named;
    for (std::size_t plus = 0; (plus = text.find("+n")) != text.npos;) {
        const std::size_t end = std::min(text.find_first_of(":,", plus), text.size());
        const auto index = parse_number<std::size_t>(text.substr(plus + 2, end - plus - 2));
        if (!index || *index >= names.size()) {
            fail("there is no host {}: the host file or allocation has {}, numbered from +n0",
                 text.substr(plus, end - plus), counted(names.size(), "host"));
        }
        named.append(text.substr(0, plus)).append(names[*index]);
        if (named.size() > max_line_bytes) fail("a host list with +n is longer than the limit of 1 MiB");
        text.remove_prefix(end);
    }
    return named.append(text);
}

void spell_as_allocated(HostList& list, const HostLookup& allocated) {
    for (HostEntry& entry : list.entries) {
        const auto* known = allocated.find(entry.name);
        if (known == nullptr) known = allocated.find(entry.name.substr(0, entry.name.find('.')));
        if (known != nullptr) entry.name = known->first->name;
    }
}

}  // namespace iolaus::planning
