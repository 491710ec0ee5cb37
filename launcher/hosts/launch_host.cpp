#include "launcher/hosts/launch_host.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>

#include <algorithm>
#include <memory>

namespace iolaus::planning {
namespace {

template <typename Address>
std::string bytes_of_address(const Address& address) {
    return {reinterpret_cast<const char*>(&address), sizeof address};
}

/// The bytes of a numeric address; empty for a name.
std::string numeric_address(const std::string& text) {
    if (in_addr address{}; inet_pton(AF_INET, text.c_str(), &address) == 1) return bytes_of_address(address);
    if (in6_addr address{}; inet_pton(AF_INET6, text.substr(0, text.find('%')).c_str(), &address) == 1) {
        return bytes_of_address(address);
    }
    return {};
}

/// Empty if the kernel does not list them. The launch host is then treated like any other host.
std::vector<std::string> addresses_of_interfaces() {
    ifaddrs* first = nullptr;
    if (getifaddrs(&first) != 0) return {};
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
    std::vector<std::string> addresses;
    for (const ifaddrs* interface = first; interface != nullptr; interface = interface->ifa_next) {
        const sockaddr* address = interface->ifa_addr;
        if (address != nullptr && address->sa_family == AF_INET) {
            addresses.push_back(bytes_of_address(reinterpret_cast<const sockaddr_in*>(address)->sin_addr));
        } else if (address != nullptr && address->sa_family == AF_INET6) {
            addresses.push_back(bytes_of_address(reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr));
        }
    }
    return addresses;
}

}  // namespace

LaunchHost::LaunchHost(std::string name, const std::vector<std::string>& aliases)
    : name_(std::move(name)), key_(host_key(name_)) {
    known_keys_ = {key_, key_.substr(0, key_.find('.')), "localhost", "localhost.localdomain", "127.0.0.1",
                   "::1"};
    for (const std::string& alias : aliases) {
        if (!alias.empty()) known_keys_.push_back(host_key(alias));
    }
}

void LaunchHost::note_names(const HostList& list) {
    for (const HostEntry& entry : list.entries) {
        if (entry.name.find('.') == std::string::npos) continue;
        const std::string key = host_key(entry.name);
        if (!is_long_form(key)) continue;
        if (long_form_.empty()) long_form_ = key;
        if (long_form_ != key) long_form_is_unclear_ = true;
    }
}

bool LaunchHost::is_called(std::string_view name) {
    const std::string key = host_key(name);
    if (std::find(known_keys_.begin(), known_keys_.end(), key) != known_keys_.end()) return true;
    if (const std::string address = numeric_address(key); !address.empty()) return has_address(address);
    return is_long_form(key) && !long_form_is_unclear_;
}

bool LaunchHost::is_long_form(const std::string& key) const {
    return key.starts_with(key_) && key[key_.size()] == '.';
}

bool LaunchHost::has_address(const std::string& address) {
    if (!addresses_) addresses_ = addresses_of_interfaces();
    return std::find(addresses_->begin(), addresses_->end(), address) != addresses_->end();
}

}  // namespace iolaus::planning
