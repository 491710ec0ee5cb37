#include "tree/tm/library.hpp"

#include <dlfcn.h>

#include <array>

#include "base/error.hpp"
#include "tree/start/pbs_site.hpp"

namespace iolaus::task_manager {
namespace {

/// Room for tm_roots, which has 32 bytes. We read none of it.
using Roots = std::array<void*, 16>;

std::vector<std::string> library_candidates(const Environment& environment) {
    const std::string prefix = start::pbs_setting(environment, "PBS_EXEC").value_or("/opt/pbs");
    std::vector<std::string> paths = {prefix + "/lib/libpbs.so.0", prefix + "/lib64/libpbs.so.0",
                                      prefix + "/lib/libpbs.so", "libpbs.so.0"};
    const bool is_torque = environment.has("PBS_NP");
    paths.insert(is_torque ? paths.begin() : paths.end(),
                 {"libtorque.so.2", "/usr/local/lib/libtorque.so.2", "/opt/torque/lib/libtorque.so.2"});
    return paths;
}

template <typename Function>
void look_up(void* handle, const char* name, Function*& function) {
    function = reinterpret_cast<Function*>(dlsym(handle, name));
    if (function == nullptr) fail("it has no {}", name);
}

Library start_session(void* handle) {
    Library library;
    int (*init)(void* unused, Roots* roots) = nullptr;
    int (*node_info)(NodeId * *nodes, int* count) = nullptr;
    look_up(handle, "tm_init", init);
    look_up(handle, "tm_nodeinfo", node_info);
    look_up(handle, "tm_spawn", library.spawn);
    look_up(handle, "tm_obit", library.obit);
    look_up(handle, "tm_poll", library.poll);
    look_up(handle, "tm_finalize", library.finalize);

    static Roots roots{};
    static NodeId* nodes = nullptr;  // PBS hands over a copy, but a library need not, so it is never freed
    int count = 0;
    if (const int error = init(nullptr, &roots)) fail("tm_init: {}", describe_error(error));
    if (const int error = node_info(&nodes, &count)) fail("tm_nodeinfo: {}", describe_error(error));
    library.nodes.assign(nodes, nodes + count);
    return library;
}

}  // namespace

Library connect(const Environment& environment) {
    std::string load_error = "neither libpbs.so.0 nor libtorque.so.2 can be loaded";
    for (const std::string& path : library_candidates(environment)) {
        try {
            if (void* handle = dlopen(path.c_str(), RTLD_LAZY)) return start_session(handle);
        } catch (const Error& error) {
            load_error = fmt::format("{}: {}", path, error.what());
        }
    }
    throw Error(load_error);
}

std::string describe_error(int code) {
    // Beyond these, Torque's numbers and PBS's differ.
    constexpr int first_code = 17000;
    constexpr std::array meanings = {"system error",    "no such event",   "no connection to pbs_mom",
                                     "unknown command", "not implemented", "not inside a PBS job",
                                     "not found",       "not initialised"};
    const auto index = static_cast<std::size_t>(code - first_code);
    return fmt::format("TM error {}{}", code,
                       index < meanings.size() ? fmt::format(" ({})", meanings[index]) : "");
}

}  // namespace iolaus::task_manager
