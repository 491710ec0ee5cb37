#include "launcher/hosts/spawn_info.hpp"

#include <sys/stat.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/host_file.hpp"
#include "launcher/hosts/working_directory.hpp"

namespace iolaus::planning {
namespace {

/// The value of the first of these keys that has one.
std::string info_value(const KeyValues& info, std::initializer_list<const char*> keys) {
    for (const char* key : keys) {
        const auto found = info.find(key);
        if (found != info.end() && !trim(found->second).empty()) return std::string(trim(found->second));
    }
    return {};
}

std::optional<HostList> hosts_in_info(const KeyValues& info, const std::string& directory) {
    if (const std::string list = info_value(info, {"host", "hosts", "add-host"}); !list.empty()) {
        return parse_host_list(list, "the info key host");
    }
    const std::string file = info_value(info, {"hostfile", "machinefile", "add-hostfile"});
    if (file.empty()) return std::nullopt;
    const std::string path = path_from(directory, file);
    // Waiting on a pipe or a terminal would hold up the jobs that run.
    if (struct stat status{}; stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
        fail("the host file {} is not a regular file", path);
    }
    return read_host_file(path);
}

}  // namespace

SpawnedBlock read_spawn_command(const SpawnRequest::App& command, const AppPlan& parent,
                                const Options& options) {
    if (command.arguments.empty()) fail("a spawn needs a program");
    if (command.ranks == 0) fail("a spawn needs at least 1 rank of {}", command.arguments.front());
    AppPlan app{.arguments = command.arguments,
                .ranks = command.ranks,
                .directory = path_from(parent.directory, info_value(command.info, {"wdir"})),
                .search_path = info_value(command.info, {"path"}),
                .inheritance = options.global_inheritance,
                .variables = options.global_variables,
                .architecture = info_value(command.info, {"arch"}),
                .searches_directory = parent.searches_directory,
                .gets_pals_variables = parent.gets_pals_variables};
    if (app.search_path.empty()) app.search_path = parent.search_path;
    app.variables.merge(command.variables);
    return {std::move(app), hosts_in_info(command.info, parent.directory), info_value(command.info, {"soft"})};
}

}  // namespace iolaus::planning
