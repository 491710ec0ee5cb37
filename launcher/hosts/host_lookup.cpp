#include "launcher/hosts/host_lookup.hpp"

#include <algorithm>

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

void spell_as_allocated(HostList& list, const HostLookup& allocated) {
    for (HostEntry& entry : list.entries) {
        const auto* known = allocated.find(entry.name);
        if (known == nullptr) known = allocated.find(entry.name.substr(0, entry.name.find('.')));
        if (known != nullptr) entry.name = known->first->name;
    }
}

}  // namespace iolaus::planning
