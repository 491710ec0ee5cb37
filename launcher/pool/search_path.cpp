#include "launcher/pool/search_path.hpp"

#include "base/files.hpp"

namespace iolaus::pool {

std::string path_with_our_mpiexec(const Environment& environment) {
    // This directory holds only links to mpiexec.iolaus. Our bin/ may be /usr/bin, which must not move in PATH.
    const std::string links = installed_private_file("pool-bin") + ":";
    const std::string path = environment.get("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
    return path.starts_with(links) ? path : links + path;
}

}  // namespace iolaus::pool
