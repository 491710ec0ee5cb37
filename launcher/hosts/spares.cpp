#include "launcher/hosts/spares.hpp"

#include <algorithm>

namespace iolaus::planning {

std::optional<std::vector<SlotRun>> move_to_spares(const std::vector<SlotRun>& order, Slots slots,
                                                   const std::function<bool(HostIndex)>& is_excluded) {
    std::unordered_map<HostIndex, std::uint32_t> used;
    for (const SlotRun& run : order) used[run.host] += run.count;

    slots.gather();
    std::vector<SlotRun>& spares = slots.listed;
    std::stable_partition(spares.begin(), spares.end(),
                          [&](const SlotRun& host) { return !used.contains(host.host); });
    for (SlotRun& spare : spares)
        spare.count -= is_excluded(spare.host) ? spare.count : std::min(spare.count, used[spare.host]);

    std::vector<SlotRun> moved;
    auto spare = spares.begin();
    for (SlotRun run : order) {
        if (!is_excluded(run.host)) {
            moved.push_back(run);
            continue;
        }
        while (run.count > 0) {
            spare = std::find_if(spare, spares.end(), [](const SlotRun& host) { return host.count > 0; });
            if (spare == spares.end()) return std::nullopt;
            const std::uint32_t count = std::min(run.count, spare->count);
            moved.push_back({spare->host, count});
            run.count -= count;
            spare->count -= count;
        }
    }
    return moved;
}

}  // namespace iolaus::planning
