#include "base/error.hpp"

#include <cerrno>
#include <system_error>

#include "base/text.hpp"

namespace iolaus {

std::string error_text(int number) {
    if (number == ELOOP)
        return "it is a loop of symbolic links, or another user's link";  // see open_to_write()
    return std::generic_category().message(number) + (number == EMFILE ? "; raise ulimit -n" : "");
}

void fail_with_line(std::string_view text, int status) {
    throw Error(printable(text), status);
}

}  // namespace iolaus
