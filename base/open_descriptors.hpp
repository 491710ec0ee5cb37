// Which descriptors this process has.
#pragma once

#include "base/ranges.hpp"

namespace iolaus {

struct OpenDescriptors {
    std::size_t count = 0;
    RangeSet inherited;  ///< those above 2 that stay open across exec, which the user must have passed in
};

OpenDescriptors open_descriptors();

}  // namespace iolaus
