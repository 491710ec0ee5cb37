// A file without a name, for data that may be too large for memory.
#pragma once

#include "base/fd.hpp"

namespace iolaus {

/// Opens one in TMPDIR, or else in /tmp. It is gone once it is closed. On failure errno is set.
Fd open_temporary_file();

}  // namespace iolaus
