#include "tree/start/resource_limits.hpp"

#include <sys/resource.h>

#include <algorithm>

#include "base/children.hpp"
#include "base/error.hpp"

namespace iolaus {
namespace {

rlimit read_limit(int resource) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0) fail_errno("cannot read a resource limit");
    return limit;
}

void raise_soft_limit(int resource, rlim_t wanted) {
    rlimit limit = read_limit(resource);
    wanted = std::min(wanted, limit.rlim_max);
    if (wanted <= limit.rlim_cur) return;
    limit.rlim_cur = wanted;
    if (setrlimit(resource, &limit) != 0) fail_errno("cannot raise a resource limit");
}

}  // namespace

ResourceLimits ResourceLimits::of_this_process() {
    return {.stack = read_limit(RLIMIT_STACK).rlim_cur,
            .core = read_limit(RLIMIT_CORE).rlim_cur,
            .locked_memory = read_limit(RLIMIT_MEMLOCK).rlim_cur,
            .open_files = read_limit(RLIMIT_NOFILE).rlim_cur};
}

void raise_limits(const ResourceLimits& wanted, Children& children) {
    raise_soft_limit(RLIMIT_STACK, wanted.stack);
    raise_soft_limit(RLIMIT_CORE, wanted.core);
    raise_soft_limit(RLIMIT_MEMLOCK, wanted.locked_memory);
    children.raise_child_descriptor_limit(wanted.open_files);
}

}  // namespace iolaus
