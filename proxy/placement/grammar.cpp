#include "proxy/placement/grammar.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace iolaus::placement {
namespace {

constexpr auto level_names = std::to_array<std::pair<std::string_view, Level>>({
    {"machine", Level::machine}, {"socket", Level::package},    {"package", Level::package},
    {"die", Level::die},         {"numa", Level::numa},         {"numanode", Level::numa},
    {"core", Level::core},       {"hwthread", Level::hwthread}, {"l1cache", Level::l1},
    {"l1dcache", Level::l1},     {"l1ucache", Level::l1},       {"l1icache", Level::l1i},
    {"l2cache", Level::l2},      {"l2dcache", Level::l2},       {"l2ucache", Level::l2},
    {"l2icache", Level::l2i},    {"l3cache", Level::l3},        {"l3dcache", Level::l3},
    {"l3ucache", Level::l3},     {"l3icache", Level::l3i},      {"l4cache", Level::l4},
    {"l4dcache", Level::l4},     {"l4ucache", Level::l4},       {"l5cache", Level::l5},
    {"l5dcache", Level::l5},     {"l5ucache", Level::l5},
});

constexpr auto device_names = std::to_array<std::pair<std::string_view, DeviceKind>>({
    {"gpu", DeviceKind::gpu},
    {"gpu-subdev", DeviceKind::gpu_tile},
    {"ib", DeviceKind::infiniband},
    {"en", DeviceKind::ethernet},
    {"eth", DeviceKind::ethernet},
    {"hfi", DeviceKind::omni_path},
    {"hsn", DeviceKind::slingshot},
});

/// "3B:0.0" becomes "0000:3b:00.0".
std::optional<std::string> full_bus_id(std::string_view text) {
    const std::size_t dot = text.find('.');
    if (dot == text.npos) return std::nullopt;
    std::vector<std::string_view> parts = split(text.substr(0, dot), ':');
    if (parts.size() == 2) parts.insert(parts.begin(), "0");
    parts.push_back(text.substr(dot + 1));
    std::array<unsigned, 4> numbers{};
    if (parts.size() != numbers.size()) return std::nullopt;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        const char* end = parts[i].data() + parts[i].size();
        const auto result = std::from_chars(parts[i].data(), end, numbers[i], 16);
        if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
    }
    return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", numbers[0], numbers[1], numbers[2], numbers[3]);
}

bool recognise_name(Objects& objects) {
    const std::string_view name = objects.name;
    for (const auto& [known, level] : level_names) {
        if (name != known) continue;
        objects.kind = level;
        return true;
    }
    for (const auto& [known, kind] : device_names) {
        if (!name.starts_with(known)) continue;
        objects.device_number = parse_number<std::uint32_t>(name.substr(known.size()));
        if (name != known && !objects.device_number) continue;
        objects.kind = kind;
        return true;
    }
    return false;
}

/// "0-3+8x2": CPUs 0 to 3 and 8, for two ranks.
std::optional<UserBinding::Entry> parse_user_entry(std::string_view text) {
    const std::size_t times = text.find('x');
    std::string list(text.substr(0, times));
    std::replace(list.begin(), list.end(), '+', ',');
    const auto cpus = RangeSet::parse(list);
    const auto repeats = times == text.npos ? 1U : parse_number<std::uint32_t>(text.substr(times + 1));
    if (!cpus || cpus->empty() || !repeats || *repeats == 0) return std::nullopt;
    return UserBinding::Entry{*cpus, *repeats};
}

UserBinding parse_user_binding(std::string_view list) {
    UserBinding binding;
    for (const std::string_view text : split(list, ',')) {
        const auto entry = parse_user_entry(text);
        if (!entry)
            fail("-bind-to user:{}: '{}' is not a set of CPUs such as 3, 0-1, 0+4 or 0-3x2", list, text);
        binding.entries.push_back(*entry);
    }
    return binding;
}

}  // namespace

Objects parse_objects(std::string_view option, std::string_view text) {
    const std::size_t colon = text.find(':');
    const std::string_view rest = colon == text.npos ? "1" : text.substr(colon + 1);
    Objects objects{.text = fmt::format("{} {}", option, text), .name = std::string(text.substr(0, colon))};
    if (objects.name == "pci") {
        const auto bus_id = full_bus_id(rest);
        if (!bus_id) fail("{}: expected a bus id, as in pci:0000:3b:00.0", objects.text);
        objects.kind = DeviceKind::pci;
        objects.name = *bus_id;
        return objects;
    }
    if (!recognise_name(objects)) {
        fail(
            "{} is unknown; use {}hwthread, core, l1cache to l5cache, numa, die, socket, machine, or a device "
            "such as gpu or ib0",
            objects.text, option == "-bind-to" ? "auto, none, rr, user:LIST, " : "");
    }
    objects.count = parse_number<std::uint32_t>(rest).value_or(0);
    if (objects.count == 0) fail("{}: the count after the colon must be a number from 1 up", objects.text);
    return objects;
}

BindingRule parse_binding(std::string_view bind_to, std::string_view map_by) {
    constexpr std::string_view user_prefix = "user:";
    std::optional<Objects> named_map;  // read first, so that a typo is caught even where it has no effect
    if (!map_by.empty() && map_by != "none") named_map = parse_objects("-map-by", map_by);
    if (bind_to.empty() || bind_to == "none") return NoBinding{};
    if (bind_to == "auto") return AutoBinding{};
    if (bind_to == "rr") return RoundRobinBinding{};
    if (bind_to.starts_with(user_prefix)) return parse_user_binding(bind_to.substr(user_prefix.size()));

    const Objects bind = parse_objects("-bind-to", bind_to);
    const Objects map = named_map.value_or(bind);
    if ((bind.is_device() || map.is_device()) && bind.kind != map.kind) {
        fail("{} does not go with {}: where one names a device, both must name the same kind", bind.text,
             map.text);
    }
    return ObjectBinding{bind, map};
}

}  // namespace iolaus::placement
