#include "proxy/placement/slots.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace iolaus::placement {
namespace {

/// The CPUs of the objects inside `scope` that "3", "0-2" or "*" names.
RangeSet pick_slots(const Topology& host, Level level, const RangeSet& scope, std::string_view text,
                    const std::string& source) {
    if (text == "*") return scope;
    const auto wanted = RangeSet::parse(text);
    if (!wanted || wanted->empty()) fail("{}: '{}' is not a number, a range or *", source, text);
    RangeSet cpus;
    std::uint32_t count = 0;
    for (const Domain& domain : host.at(level)) {
        if (overlap(domain.cpus, scope) && wanted->contains(count++)) cpus.add(domain.cpus);
    }
    if (wanted->back() >= count) {
        const char* noun = level == Level::package ? "package"
                           : level == Level::core  ? "core"
                                                   : "hardware thread";
        fail("{}: there is no {} {}, as the {} has {}", source, noun, wanted->back(),
             scope == host.cpus ? "host" : "package", counted(count, noun));
    }
    return cpus;
}

}  // namespace

RangeSet cpus_of_slots(const Topology& host, std::string_view slots, Level unit, const std::string& source) {
    RangeSet cpus;
    for (const std::string_view list : split(slots, ';')) {
        RangeSet scope = host.cpus;
        for (std::string_view item : split(list, ',')) {
            if (const std::size_t colon = item.find(':'); colon != item.npos) {
                scope = pick_slots(host, Level::package, host.cpus, item.substr(0, colon), source);
                item.remove_prefix(colon + 1);
            }
            cpus.add(pick_slots(host, unit, scope, item, source));
        }
    }
    return cpus;
}

}  // namespace iolaus::placement
