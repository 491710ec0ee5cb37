// Reading the values of -bind-to and -map-by. All of it throws Error on bad text.
#pragma once

#include <optional>
#include <variant>

#include "proxy/placement/topology.hpp"

namespace iolaus::placement {

enum class DeviceKind : std::uint8_t { pci, gpu, gpu_tile, infiniband, ethernet, omni_path, slingshot };

/// "core:2", "gpu", "ib0", "pci:3b:00.0".
struct Objects {
    std::string text;  ///< the option and its value, for messages
    std::variant<Level, DeviceKind> kind;
    std::uint32_t count = 1;
    std::string name;  ///< as typed, without the count; for pci, the bus id in full
    std::optional<std::uint32_t> device_number;

    bool is(Level level) const { return kind == decltype(kind)(level); }
    bool is_device() const { return std::holds_alternative<DeviceKind>(kind); }
};

struct NoBinding {};
struct AutoBinding {};
struct RoundRobinBinding {};
struct UserBinding {
    struct Entry {
        RangeSet cpus;
        std::uint32_t repeats = 1;
    };
    std::vector<Entry> entries;
};
struct ObjectBinding {
    Objects bind;
    Objects map;
};
using BindingRule = std::variant<NoBinding, AutoBinding, RoundRobinBinding, UserBinding, ObjectBinding>;

Objects parse_objects(std::string_view option, std::string_view text);
BindingRule parse_binding(std::string_view bind_to, std::string_view map_by);

}  // namespace iolaus::placement
