// Outside a pool, every mpiexec of an allocation starts on its first host. This warns when jobs crowd that host
// while others idle.
//
// A job that lasts, and leaves hosts of its allocation unused, binds an abstract socket whose name gives its
// ranks on the first host, and reads the names of the others. The kernel drops a name however its job ends.
// Until then the job has only started a timer, so a launch pays nothing for this.
#pragma once

#include "launcher/service.hpp"

namespace iolaus::pool {

std::unique_ptr<LauncherService> make_first_host_warning(LauncherCore& core);

}  // namespace iolaus::pool
