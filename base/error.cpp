#include "base/error.hpp"

#include <system_error>

namespace iolaus {

std::string error_text(int number) {
    return std::generic_category().message(number);
}

}  // namespace iolaus
