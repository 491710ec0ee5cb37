// PMIx_Spawn, put back into the terms of MPI_Comm_spawn.
#include <array>

#include "pmi/pmix/upcalls.hpp"

namespace iolaus::pmix {
namespace {

constexpr std::array<std::pair<std::string_view, const char*>, 9> mpi_info_keys = {{
    {PMIX_WDIR, "wdir"},
    {PMIX_PREFIX, "path"},
    {PMIX_HOST, "hosts"},
    {PMIX_ADD_HOST, "hosts"},
    {PMIX_HOSTFILE, "hostfile"},
    {PMIX_ADD_HOSTFILE, "hostfile"},
    {PMIX_MAPBY, "map_by"},
    {PMIX_BINDTO, "bind_to"},
    {PMIX_RANKBY, "rank_by"},
}};

/// Open MPI 4 sends the keys ppr, npernode and pernode as "2:socket" or "2:n".
std::string mapping_of_ppr(const std::string& pattern) {
    return "ppr:" + pattern + (pattern.ends_with(":n") ? "ode" : "");
}

void apply_directives(InfoView directives, SpawnRequest::App& command) {
    for (const pmix_info_t& directive : directives) {
        for (const auto& [pmix_key, mpi_key] : mpi_info_keys) {
            if (has_key(directive, pmix_key)) command.info[mpi_key] = text_of(&directive).value_or("");
        }
        if (has_key(directive, PMIX_PPR))
            command.info["map_by"] = mapping_of_ppr(text_of(&directive).value_or(""));
        if (has_key(directive, PMIX_SET_ENVAR) && directive.value.type == PMIX_ENVAR) {
            const pmix_envar_t& variable = directive.value.data.envar;
            if (variable.envar != nullptr && variable.value != nullptr) {
                command.variables.set(variable.envar, variable.value);
            }
        }
    }
}

SpawnRequest::App command_of(const pmix_app_t& app, InfoView job_directives) {
    SpawnRequest::App command{.arguments = strings_of(app.argv),
                              .ranks = static_cast<std::uint32_t>(app.maxprocs)};
    if (command.arguments.empty()) command.arguments.emplace_back();
    if (app.cmd != nullptr) command.arguments.front() = app.cmd;
    if (app.cwd != nullptr) command.info["wdir"] = app.cwd;
    apply_directives(job_directives, command);
    apply_directives({app.info, app.ninfo}, command);
    for (const std::string& setting : strings_of(app.env)) {
        const std::size_t equals = setting.find('=');
        if (equals != std::string::npos)
            command.variables.set(setting.substr(0, equals), setting.substr(equals + 1));
    }
    return command;
}

}  // namespace

pmix_status_t on_spawn(const pmix_proc_t* proc, const pmix_info_t* info, std::size_t info_count,
                       const pmix_app_t* apps, std::size_t app_count, pmix_spawn_cbfunc_t callback,
                       void* context) {
    const auto parent = Server::instance().process_of(*proc);
    if (!parent || app_count == 0) return PMIX_ERR_BAD_PARAM;
    SpawnRequest request{.parent = {parent->job, parent->rank}};
    for (const pmix_app_t& app : std::span(apps, app_count)) {
        if (app.maxprocs < 0) return PMIX_ERR_BAD_PARAM;
        request.commands.push_back(command_of(app, {info, info_count}));
    }
    Server::instance().ask(std::move(request), [=](const Reply& reply) {
        pmix_proc_t world = make_proc(reply.data, PMIX_RANK_WILDCARD);
        callback(status_of(reply.outcome, PMIX_ERR_JOB_FAILED_TO_LAUNCH), world.nspace, context);
    });
    return PMIX_SUCCESS;
}

}  // namespace iolaus::pmix
