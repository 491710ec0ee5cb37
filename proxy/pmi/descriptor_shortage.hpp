// The error for ranks that cannot connect because the proxy has reached its limit of open files.
#pragma once

#include <sys/resource.h>

#include "proxy/service.hpp"

namespace iolaus {

/// A job's checks cannot count these descriptors, since they do not know whether its ranks will use PMIx.
inline Error descriptor_shortage(const ProxyCore& core, std::string_view protocol) {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);  // it cannot fail for this resource
    return Error(fmt::format(
        "the ranks on {} need more open files for {} than the hard limit of {} allows; raise ulimit -Hn",
        core.host().name, protocol, files.rlim_max));
}

}  // namespace iolaus
