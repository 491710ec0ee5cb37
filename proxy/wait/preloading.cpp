#include "proxy/wait/preloading.hpp"

#include <unistd.h>

#include "base/error.hpp"

namespace iolaus {

std::string preloadable_library(std::string_view name, ScratchDirectory& scratch) {
    std::string library = installed_private_file(name);
    if (access(library.c_str(), R_OK) != 0) fail_errno("cannot read {}", library);
    if (fits_in_preload(library)) return library;
    std::string link = fmt::format("{}/{}", scratch.path(), name);
    if (!fits_in_preload(link)) fail("LD_PRELOAD cannot name {}; install at a plainer path", library);
    if (symlink(library.c_str(), link.c_str()) != 0 && errno != EEXIST)
        fail_errno("cannot make a link to {}", library);
    return link;
}

}  // namespace iolaus
