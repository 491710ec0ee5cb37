// Explains an unknown option.
#pragma once

#include <string>
#include <string_view>

namespace iolaus::options {

/// Says why `spelling` is not accepted, and names a similar option if there is one.
std::string explain_unknown_option(std::string_view spelling);

}  // namespace iolaus::options
