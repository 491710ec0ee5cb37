// Converting and checking what was typed after an option.
#pragma once

#include "launcher/options/table.hpp"

namespace iolaus::options {

/// Throws Error, which says what was expected.
Value convert_value(const ValueRule& rule, const std::vector<std::string>& words);

}  // namespace iolaus::options
