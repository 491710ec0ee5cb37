// Completes one host list with what another says about the same hosts.
#pragma once

#include <unordered_map>

#include "launcher/hosts/host_list.hpp"

namespace iolaus::planning {

/// Finds a host of a list by any spelling of its name. The list must outlive it.
class HostLookup {
public:
    explicit HostLookup(const HostList& list);

    struct Found {
        const HostEntry* first = nullptr;
        std::uint32_t slots = 0;  ///< of all the host's entries
    };
    const Found* find(std::string_view name) const;

private:
    std::unordered_map<std::string, Found> by_key_;
};

/// As in Open MPI, a list beside a host file picks hosts from it, and the file supplies the missing settings.
void complete_from_file(HostList& list, const HostLookup& file, bool takes_slots);
/// Replaces Open MPI's +n0, +n1 and so on in a typed list with the hosts of `known`. Throws Error.
std::string with_relative_hosts_named(std::string_view text, const HostList& known);
/// srun knows a node only by Slurm's name for it: not in other letter case, nor with a domain added.
void spell_as_allocated(HostList& list, const HostLookup& allocated);

}  // namespace iolaus::planning
