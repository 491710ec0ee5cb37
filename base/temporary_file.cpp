#include "base/temporary_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "base/environment.hpp"

namespace iolaus {

Fd open_temporary_file() {
    static const std::string preferred = Environment::of_this_process().get("TMPDIR").value_or("");
    for (const std::string& directory : {preferred, std::string("/tmp")}) {
        if (directory.empty()) continue;
        std::string path = directory + "/iolaus.XXXXXX";
        Fd file(mkostemp(path.data(), O_CLOEXEC));
        if (file && unlink(path.c_str()) == 0) return file;
    }
    return {};
}

}  // namespace iolaus
