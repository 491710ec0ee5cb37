// Decides which options count when several sources give the same setting.
#pragma once

#include "launcher/options/command_line.hpp"

namespace iolaus::options {

/// An option to apply, and the block that it applies to.
struct Setting {
    const GivenOption* given = nullptr;
    std::size_t block = 0;
};

/// Returns the options to apply, with the highest precedence last. Throws Error if two of one source conflict.
std::vector<Setting> choose_settings(const std::vector<GivenBlock>& blocks, const Dialect& dialect);

}  // namespace iolaus::options
