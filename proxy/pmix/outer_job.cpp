#include "proxy/pmix/outer_job.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace iolaus::pmix {
namespace {

bool describes_a_job(std::string_view name) {
    constexpr std::string_view names =
        "OMPI_APP_CTX_NUM_PROCS OMPI_ARGV OMPI_COMMAND OMPI_FILE_LOCATION OMPI_FIRST_RANKS OMPI_NUM_APP_CTX "
        "OMPI_WORLD_SIZE OMPI_WORLD_LOCAL_SIZE ORTE_SCHIZO_DETECTION";
    constexpr std::string_view parameters =
        "ess ess_base_jobid ess_base_vpid initial_wdir mpi_oversubscribe num_procs pmix schizo orte_app_num "
        "orte_ess_node_rank orte_ess_num_procs orte_hnp_uri orte_jobfam_session_dir orte_launch "
        "orte_local_daemon_uri orte_num_nodes orte_precondition_transports orte_top_session_dir";
    constexpr std::string_view prefix = "OMPI_MCA_";
    const bool is_parameter = name.starts_with(prefix);
    const std::vector<std::string_view> known = split(is_parameter ? parameters : names, ' ');
    return std::find(known.begin(), known.end(), name.substr(is_parameter ? prefix.size() : 0)) != known.end();
}

}  // namespace

void remove_outer_job_variables(const JobPlan& plan, const AppPlan& app, Environment& variables) {
    // Every launcher of Open MPI sets the first. Without a launcher, MPI_Init sets the second.
    if (!plan.inherited.has("PMIX_NAMESPACE") && !plan.inherited.has("OMPI_MCA_orte_ess_num_procs")) return;
    variables = variables.filter([&](std::string_view name) {
        return !describes_a_job(name) || !plan.inherited.has(name) || app.variables.has(name);
    });
}

}  // namespace iolaus::pmix
