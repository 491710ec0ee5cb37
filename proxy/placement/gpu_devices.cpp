#include "proxy/placement/gpu_devices.hpp"

#include <unistd.h>

#include "base/files.hpp"
#include "base/text.hpp"

namespace iolaus::placement {
namespace {

/// Returns the value of a line such as "Device Minor:   2".
std::string driver_field(std::string_view text, std::string_view label) {
    for (const std::string_view line : split(text, '\n')) {
        if (line.starts_with(label)) return std::string(trim(line.substr(label.size())));
    }
    return "";
}

/// The kernel applies the rules of a device cgroup to access() as it does to open().
bool may_open(const std::string& device) {
    return access(device.c_str(), R_OK | W_OK) == 0;
}

}  // namespace

void inspect_device(Gpu& gpu, const std::string& root) {
    if (gpu.bus_id.empty()) return;
    if (gpu.vendor == GpuVendor::nvidia) {
        const std::string text =
            read_file(root + "/proc/driver/nvidia/gpus/" + gpu.bus_id + "/information").value_or("");
        const std::string minor = driver_field(text, "Device Minor:");
        gpu.is_accessible = !minor.empty() && may_open(root + "/dev/nvidia" + minor);
        if (gpu.uuid.empty()) gpu.uuid = driver_field(text, "GPU UUID:");
        return;
    }
    gpu.is_accessible = false;
    for (const std::string& name : list_directory(root + "/sys/bus/pci/devices/" + gpu.bus_id + "/drm")) {
        if (name.starts_with("renderD")) gpu.is_accessible = may_open(root + "/dev/dri/" + name);
    }
}

}  // namespace iolaus::placement
