// Host files, in the forms of both Hydra and Open MPI.
#pragma once

#include <optional>

#include "launcher/hosts/host_list.hpp"

namespace iolaus::planning {

// These throw Error.
HostList parse_host_file(std::string_view bytes, std::string_view path);
HostList read_host_file(const std::string& path);
/// Returns nothing if the file lists no host.
std::optional<HostList> read_optional_host_file(const std::string& path);

}  // namespace iolaus::planning
