#include "pmi/name_table.hpp"

namespace iolaus::pmi {
namespace {

std::size_t charge_for_name(const std::string& name, const std::string& value) {
    constexpr std::size_t bookkeeping = 128;
    return bookkeeping + name.size() + value.size();
}

}  // namespace

bool NameTable::publish(const std::string& name, const std::string& value, bool read_once) {
    const std::size_t total = charged_ + charge_for_name(name, value);
    if (name.size() + value.size() > longest_publication || total > name_table_capacity) return false;
    if (!entries_.emplace(name, Entry{value, read_once}).second) return false;
    charged_ = total;
    return true;
}

std::optional<std::string> NameTable::lookup(const std::string& name) {
    const auto found = entries_.find(name);
    if (found == entries_.end()) return std::nullopt;
    std::string value = found->second.value;
    if (found->second.read_once) unpublish(name);
    return value;
}

bool NameTable::unpublish(const std::string& name) {
    const auto entry = entries_.extract(name);
    if (entry) charged_ -= charge_for_name(name, entry.mapped().value);
    return !entry.empty();
}

}  // namespace iolaus::pmi
