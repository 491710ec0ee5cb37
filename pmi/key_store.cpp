#include "pmi/key_store.hpp"

#include <limits>

namespace iolaus::pmi {

std::string_view KeyStore::put(RankId writer, const Key& key, const std::string& value) {
    if (key.name.size() > longest_key) return "key too long";
    if (value.size() > longest_value) return "value too long";
    constexpr std::size_t bookkeeping = 256;
    const std::size_t charge = bookkeeping + key.name.size() + value.size();
    const Entry* const old = find(key);
    const std::size_t total = charged_ + charge - (old == nullptr ? 0 : old->charge);
    if (total > store_capacity) return "store is full";

    charged_ = total;
    table_for(key)[key.name] = {value, charge};
    if (has_other_hosts_ && !key.host_only) unshared_[key] = writer;
    return {};
}

const KeyStore::Entry* KeyStore::find(const Key& key) const {
    const auto table = tables_.find({key.program, key.host_only});
    if (table == tables_.end()) return nullptr;
    const auto entry = table->second.find(key.name);
    return entry == table->second.end() ? nullptr : &entry->second;
}

std::optional<std::string> KeyStore::get(const Key& key) const {
    const Entry* const entry = find(key);
    if (entry == nullptr) return std::nullopt;
    return entry->value;
}

std::string KeyStore::updates_of(const RangeSet& writers) const {
    std::string updates;
    for (const auto& [key, writer] : unshared_) {
        if (writers.contains(writer)) wire::put(updates, std::tie(key, find(key)->value));
    }
    return updates;
}

std::string KeyStore::take_updates() {
    std::string updates = updates_of(RangeSet::counting(0, std::numeric_limits<RankId>::max()));
    unshared_.clear();
    return updates;
}

void KeyStore::merge(std::string_view updates) {
    while (!updates.empty()) {
        Key key;
        std::string value;
        wire::take(updates, key);
        wire::take(updates, value);
        // What was put here while the barrier was under way is newer.
        if (!unshared_.contains(key)) table_for(key)[key.name].value = std::move(value);
    }
}

void KeyStore::forget_programs_before(std::uint32_t program) {
    const auto first_kept = tables_.lower_bound({program, false});
    for (auto table = tables_.begin(); table != first_kept; table = tables_.erase(table)) {
        for (const auto& [name, entry] : table->second) charged_ -= entry.charge;
    }
    unshared_.erase(unshared_.begin(), unshared_.lower_bound({.program = program}));
}

}  // namespace iolaus::pmi
