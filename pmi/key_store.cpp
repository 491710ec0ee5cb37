#include "pmi/key_store.hpp"

#include <limits>

namespace iolaus::pmi {

std::string_view KeyStore::put(RankId writer, const Key& key, const std::string& value) {
    if (key.name.size() > longest_key) return "key too long";
    if (value.size() > longest_value) return "value too long";
    constexpr std::size_t bookkeeping = 256;
    const std::size_t charge = bookkeeping + key.name.size() + value.size();
    const auto old = entries_.find(key);
    const std::size_t total = charged_ + charge - (old == entries_.end() ? 0 : old->second.charge);
    if (total > store_capacity) return "store is full";

    charged_ = total;
    entries_[key] = {value, charge};
    if (!key.host_only) unshared_[key] = writer;
    return {};
}

std::optional<std::string> KeyStore::get(const Key& key) const {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return std::nullopt;
    return found->second.value;
}

std::string KeyStore::news_of(const RangeSet& writers) const {
    std::string news;
    for (const auto& [key, writer] : unshared_) {
        if (writers.contains(writer)) wire::put(news, std::tie(key, entries_.at(key).value));
    }
    return news;
}

std::string KeyStore::take_news() {
    std::string news = news_of(RangeSet::counting(0, std::numeric_limits<RankId>::max()));
    unshared_.clear();
    return news;
}

void KeyStore::merge(std::string_view news) {
    while (!news.empty()) {
        std::pair<Key, std::string> item;
        wire::take(news, item);
        // What was put here while the barrier was under way is newer.
        if (!unshared_.contains(item.first)) entries_[item.first].value = std::move(item.second);
    }
}

void KeyStore::forget_programs_before(std::uint32_t program) {
    const Key first_kept{.program = program};
    const auto end = entries_.lower_bound(first_kept);
    for (auto entry = entries_.begin(); entry != end; ++entry) charged_ -= entry->second.charge;
    entries_.erase(entries_.begin(), end);
    unshared_.erase(unshared_.begin(), unshared_.lower_bound(first_kept));
}

}  // namespace iolaus::pmi
