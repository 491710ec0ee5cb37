// Recognising the host that mpiexec runs on, with no name look-up.
#pragma once

#include <optional>

#include "launcher/hosts/host_list.hpp"

namespace iolaus::planning {

class LaunchHost {
public:
    /// Empty aliases are ignored.
    LaunchHost(std::string name, const std::vector<std::string>& aliases);

    const std::string& name() const { return name_; }
    /// Call it before asking about a list's names. On `node1`, node1.a.org is taken for this host,
    /// but not beside node1.b.org: at most one of them can be, and only a look-up could say which.
    void note_names(const HostList& list);
    bool is_called(std::string_view name);

private:
    bool is_long_form(const std::string& key) const;
    bool has_address(const std::string& address);

    std::string name_;
    std::string key_;
    std::vector<std::string> known_keys_;
    std::string long_form_;  ///< the first listed name that is ours with a domain added
    bool long_form_is_unclear_ = false;
    std::optional<std::vector<std::string>> addresses_;  ///< asked for when a list first holds an address
};

}  // namespace iolaus::planning
