#include "base/temporary_variable.hpp"

#include <unistd.h>

#include <algorithm>
#include <list>

namespace iolaus {
namespace {

std::mutex temporary_variable_mutex;  ///< held while a TemporaryVariable exists
std::mutex environ_mutex;  ///< held only briefly, to read or replace `environ` and `temporary_entry`
const char* temporary_entry = nullptr;

std::vector<char*> permanent_entries() {
    std::vector<char*> entries;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        if (*entry != temporary_entry) entries.push_back(*entry);
    }
    return entries;
}

void install_entries(std::vector<char*> entries) {
    static auto* const arrays = new std::list<std::vector<char*>>;  // They must outlive static destructors.
    entries.push_back(nullptr);
    __atomic_store_n(&environ, arrays->emplace_back(std::move(entries)).data(), __ATOMIC_RELEASE);
}

}  // namespace

TemporaryVariable::TemporaryVariable(const char* entry) : only_one_(temporary_variable_mutex) {
    const std::lock_guard lock(environ_mutex);
    std::vector<char*> entries = permanent_entries();
    const std::string_view prefix(entry, std::string_view(entry).find('=') + 1);
    const auto has_same_name = [&](std::string_view other) { return other.starts_with(prefix); };
    if (std::any_of(entries.begin(), entries.end(), has_same_name)) return;
    entries.push_back(const_cast<char*>(entry));
    install_entries(std::move(entries));
    temporary_entry = entry;
}

TemporaryVariable::~TemporaryVariable() {
    const std::lock_guard lock(environ_mutex);
    if (temporary_entry != nullptr) install_entries(permanent_entries());
    temporary_entry = nullptr;
}

std::vector<std::string_view> permanent_variables() {
    const std::lock_guard lock(environ_mutex);
    const std::vector<char*> entries = permanent_entries();
    return {entries.begin(), entries.end()};
}

}  // namespace iolaus
