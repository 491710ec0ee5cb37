// Moving ranks from hosts that can no longer be used to the unused slots of others.
#pragma once

#include <functional>
#include <optional>

#include "launcher/hosts/slots.hpp"

namespace iolaus::planning {

/// `order` gives every rank its host. Ranks on other hosts than the excluded ones stay where they are, and
/// idle hosts are filled before those that have ranks. Returns nothing where `slots` has too little room.
std::optional<std::vector<SlotRun>> move_to_spares(const std::vector<SlotRun>& order, Slots slots,
                                                   const std::function<bool(HostIndex)>& is_excluded);

}  // namespace iolaus::planning
