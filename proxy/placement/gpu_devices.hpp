// What the kernel's drivers tell about a GPU, without a vendor's library.
#pragma once

#include "proxy/placement/topology.hpp"

namespace iolaus::placement {

/// Finds out whether this process may open the GPU, and the UUID of one by NVIDIA. It opens no device.
/// `root` goes before every path, so that tests can build a tree.
void inspect_device(Gpu& gpu, const std::string& root);

}  // namespace iolaus::placement
