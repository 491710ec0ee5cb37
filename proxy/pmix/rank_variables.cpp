#include "proxy/pmix/rank_variables.hpp"

#include "base/error.hpp"
#include "proxy/pmix/job_description.hpp"

namespace iolaus::pmix {
namespace {

constexpr const char* oversubscribed_variable = "OMPI_MCA_mpi_oversubscribe";
constexpr const char* yield_variable = "OMPI_MCA_mpi_yield_when_idle";

void add_server_address(const LocalRank& rank, const HostFacts& host, Environment& variables) {
    variables.set("PMIX_NAMESPACE", namespace_of(rank.job.plan));
    variables.set("PMIX_RANK", std::to_string(rank.id));
    variables.set("PMIX_HOSTNAME", host.host_name);
    variables.set("PMIX_GDS_MODULE", "hash");
    // A client that merely finds no server would go on as a job of one rank. An unknown mode stops it.
    variables.set("PMIX_SECURITY_MODE", host.port != 0 ? "native" : "no-loopback-interface");
    const std::string address = fmt::format("{}.0;tcp4://127.0.0.1:{}", server_namespace, host.port);
    for (const char* name : {"PMIX_SERVER_URI41", "PMIX_SERVER_URI4", "PMIX_SERVER_URI3", "PMIX_SERVER_URI21",
                             "PMIX_SERVER_URI2"}) {
        variables.set(name, address);
    }
}

/// Left in /dev/shm, Open MPI's segments would outlive ranks that are killed.
void move_shared_memory(const std::string& directory, Environment& variables) {
    for (const char* component : {"btl_vader", "osc_sm", "osc_rdma"}) {
        const std::string name = fmt::format("OMPI_MCA_{}_backing_directory", component);
        // An outer mpiexec's scratch directory exists on one host only.
        if (variables.get(name).value_or("").find("/iolaus.") != std::string::npos) variables.unset(name);
        variables.set_default(name, directory);
    }
    if (const auto chosen = variables.get("OMPI_MCA_btl_sm_backing_directory")) {
        variables.set("OMPI_MCA_btl_vader_backing_directory", *chosen);  // one setting, in Open MPI 5
    }
}

/// Open MPI 4 fills MPI_INFO_ENV from these. Open MPI 5 asks the server.
void describe_command_line(const LocalRank& rank, Environment& variables) {
    constexpr std::size_t longest_info_value = 256;  // MPI_MAX_INFO_VAL
    const std::vector<AppPlan>& apps = rank.job.plan.apps;
    std::string sizes;
    std::string first_ranks;
    RankId first = 0;
    for (std::size_t i = 0; i < apps.size() && first_ranks.size() < longest_info_value;
         first += apps[i++].ranks) {
        sizes += fmt::format("{}{}", i == 0 ? "" : " ", apps[i].ranks);
        first_ranks += fmt::format("{}{}", i == 0 ? "" : " ", first);
    }
    variables.set("OMPI_NUM_APP_CTX", std::to_string(apps.size()));
    variables.set("OMPI_APP_CTX_NUM_PROCS", sizes);
    variables.set("OMPI_FIRST_RANKS", first_ranks);

    const AppPlan& app = apps.at(rank.app);
    if (!app.directory.empty()) variables.set("OMPI_MCA_initial_wdir", app.directory);
    if (app.arguments.empty()) return;
    variables.set("OMPI_COMMAND", app.arguments.front().substr(app.arguments.front().rfind('/') + 1));
    std::string arguments;
    for (std::size_t i = 1; i < app.arguments.size() && arguments.size() < longest_info_value; ++i) {
        arguments += (i == 1 ? "" : " ") + app.arguments[i].substr(0, longest_info_value);
    }
    app.arguments.size() > 1 ? variables.set("OMPI_ARGV", arguments) : variables.unset("OMPI_ARGV");
}

}  // namespace

void add_rank_variables(const LocalRank& rank, const HostFacts& host, Environment& variables) {
    if (host.port == 0 && rank.job.plan.size() == 1) return;
    add_server_address(rank, host, variables);
    describe_command_line(rank, variables);
    const std::string sessions = job_directory(server_directory(host.scratch_directory), rank.job.plan.id);
    variables.set("OMPI_FILE_LOCATION", fmt::format("{}/{}", sessions, rank.id));
    move_shared_memory(host.scratch_directory, variables);
    variables.set_default(fabric_key_variable, rank.job.plan.fabric_key);
    variables.set_default("MPIR_CVAR_PMI_VERSION", "1");  // offered both PMI and PMIx, MPICH 5 aborts
    variables.set_default("OMPI_MCA_schizo", "ompi");  // else each rank of Open MPI 4 runs alone
    variables.set_default("OMPI_MCA_orte_bound_at_launch", "1");  // bound or not, it must not bind itself
    if (is_told_of_oversubscription(rank)) variables.set_default(oversubscribed_variable, "1");
}

bool is_told_of_oversubscription(const LocalRank& rank) {
    const Environment& users = rank.job.apps[rank.app].environment;
    return rank.job.oversubscribed && rank.job.plan.settings.wait != WaitMode::spin &&
           !users.has(yield_variable) && users.get(oversubscribed_variable).value_or("1") == "1";
}

Environment without_launcher_settings(const Environment& handed_on, const LocalRank& parent) {
    const Environment& users = parent.job.apps[parent.app].environment;
    Environment kept;
    for (const auto& [name, value] : handed_on) {
        const bool is_about_parent = name.starts_with("PMIX_") || name.starts_with("OMPI_COMM_WORLD_") ||
                                     name == oversubscribed_variable || name == yield_variable;
        if (!is_about_parent || users.get(name) == value) kept.set(name, value);
    }
    return kept;
}

}  // namespace iolaus::pmix
