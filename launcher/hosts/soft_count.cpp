#include "launcher/hosts/soft_count.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/typed_text.hpp"

namespace iolaus::planning {
namespace {

/// The positive members of a triplet, rising. There are none where `first` is past `last`.
struct SoftCounts {
    std::int64_t first = 0;
    std::int64_t last = 0;
    std::int64_t step = 1;

    std::int64_t largest_up_to(std::int64_t bound) const {
        bound = std::min(bound, last);
        return bound < first ? 0 : bound - (bound - first) % step;
    }
};

SoftCounts parse_soft_triplet(std::string_view text) {
    std::vector<std::int64_t> numbers;
    const std::vector<std::string_view> fields = split(text, ':');
    for (const std::string_view field : fields) {
        if (const auto number = parse_number<std::int32_t>(trim(field))) numbers.push_back(*number);
    }
    if (numbers.size() != fields.size() || numbers.size() > 3) {
        fail("soft: {} is not N, FIRST:LAST or FIRST:LAST:STEP", excerpt(text));
    }
    SoftCounts counts{.first = numbers[0], .last = numbers[0]};
    if (numbers.size() > 1) counts.last = numbers[1];
    if (numbers.size() > 2) counts.step = numbers[2];
    if (counts.step == 0 || (counts.last - counts.first) * counts.step < 0) {
        fail("soft: the step of {} does not lead from its first count to its last", excerpt(text));
    }
    if (counts.step < 0) {  // the same members, rising
        counts = {counts.last + (counts.first - counts.last) % -counts.step, counts.first, -counts.step};
    }
    // Step past the members that are not positive.
    if (counts.first < 1) counts.first += (counts.step - counts.first) / counts.step * counts.step;
    return counts;
}

}  // namespace

std::uint32_t choose_soft_count(std::string_view counts, std::uint32_t most, std::uint64_t room) {
    const auto fitting = static_cast<std::int64_t>(std::min<std::uint64_t>(most, room));
    std::int64_t largest = 0;
    std::int64_t smallest = std::int64_t{most} + 1;
    for (const std::string_view text : split(counts, ',')) {
        const SoftCounts triplet = parse_soft_triplet(text);
        largest = std::max(largest, triplet.largest_up_to(fitting));
        if (triplet.first <= triplet.last) smallest = std::min(smallest, triplet.first);
    }
    if (smallest > most) fail("soft: {} allows no count from 1 to {}", excerpt(counts), most);
    return static_cast<std::uint32_t>(std::max(largest, smallest));
}

}  // namespace iolaus::planning
