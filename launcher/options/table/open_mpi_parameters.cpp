// The MCA parameters that Open MPI's launchers read. The names are those of ompi_info --all in 4.1, and PRRTE
// 3's.
#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/typed_text.hpp"
#include "launcher/options/builder.hpp"
#include "launcher/options/open_mpi.hpp"
#include "launcher/options/parameters.hpp"

namespace iolaus::options {
namespace {

constexpr ParameterTable::Alias open_mpi_aliases[] = {
    {"orte_rankfile rmaps_rank_file_path", "--rankfile"},
    {"rmaps_base_oversubscribe", "--oversubscribe"},
    {"rmaps_base_no_oversubscribe", "--nooversubscribe"},
    {"rmaps_base_no_schedule_local", "-nolocal"},
    {"rmaps_base_bynode", "--bynode"},
    {"rmaps_base_byslot", "--byslot"},
    {"rmaps_base_pernode rmaps_ppr_pernode", "--pernode"},
    {"rmaps_base_n_pernode rmaps_ppr_n_pernode", "--npernode"},
    {"rmaps_base_n_persocket rmaps_ppr_n_persocket", "--npersocket"},
    {"rmaps_base_pattern rmaps_ppr_pattern", "--ppr"},
    {"rmaps_base_cpus_per_proc rmaps_base_cpus_per_rank", "--cpus-per-proc"},
    {"rmaps_base_ranking_policy rmaps_default_ranking_policy rank_by rankby", "--rank-by"},
    {"hwloc_base_bind_to_core", "--bind-to-core"},
    {"hwloc_base_bind_to_socket", "--bind-to-socket"},
    {"hwloc_base_cpu_list hwloc_base_cpu_set hwloc_base_slot_list hwloc_default_cpu_list", "--cpu-set"},
    {"hwloc_base_use_hwthreads_as_cpus", "--use-hwthread-cpus"},
    {"hwloc_base_report_bindings", "-report-bindings"},
    {"rmaps_base_display_* ras_base_display_* orte_display_alloc orte_display_devel_alloc", "--display-map"},
    {"orte_do_not_launch", "--dry-run"},
    {"orte_tag_output", "--tag-output"},
    {"orte_timestamp_output", "--timestamp-output"},
    {"iof_base_redirect_app_stderr_to_stdout", "--merge-stderr-to-stdout"},
    {"orte_execute_quiet prte_execute_quiet", "--quiet"},
    {"orte_launch_agent prte_launch_agent", "--launch-agent"},
    {"orte_enable_recovery state_base_recoverable state_base_continuous", "--enable-recovery"},
    {"prte_fwd_environment", "--fwd-environment"},
    {"orte_startup_timeout", "--host-timeout"},
    {"odls_base_sigkill_timeout", "--kill-after"},
    {"runtime_options rtos", "--runtime-options"},
};

/// These tune or trace the daemons, are read by the library too, or describe the job to a rank.
constexpr std::string_view harmless_mca_parameters =
    "*_verbose *_priority *_same_shell *_tmpdir_base *_session_dir *_session_dirs *_fqdn_hostnames "
    "*_report_silent_errors *_stat_history_size *_timeout_for_stack_trace *_show_resolved_nodenames "
    "plm_rsh_no_tree_spawn plm_ssh_no_tree_spawn plm_rsh_num_concurrent plm_ssh_num_concurrent plm_rsh_delay "
    "plm_ssh_delay *_pass_environ_mca_params *_daemonize_qrsh *_daemonize_llspawn *_disable_llspawn "
    "plm_slurm_warning ras_base_launch_orted_on_hn ras_gridengine_* rmaps_base_inherit rmaps_default_inherit "
    "hwloc_base_mem_* hwloc_default_mem_bind_failure_action odls_base_cutoff odls_base_max_threads "
    "odls_base_num_threads odls_default_maxfd state_base_check_fds state_base_show_launch_progress "
    "state_novm_select "
    "orte_base_* orte_debug* orte_daemon_* prte_daemon_* orte_ess_* prte_ess_* orte_hostname_* *_hnp_uri "
    "*_daemon_uri "
    "prte_parent_uri orte_app_num orte_launch orte_num_* prte_num_nodes orte_node_regex orte_bound_at_launch "
    "orte_externally_bound orte_precondition_transports *_transports orte_abort_timeout orte_fwd_mpirun_port "
    "orte_leave_session_attached orte_enable_instant_on_support orte_map_stddiag_* orte_no_vm "
    "orte_retain_aliases "
    "orte_report_launch_progress *_hetero_nodes orte_hetero_apps prte_progress_thread_* "
    "orte_progress_thread_debug "
    "prte_bind_progress_thread_reqd prte_do_not_resolve prte_if_* prte_net_private_ipv4 prte_silence_shared_fs "
    "prte_stacktrace_output prte_strip_prefix prte_launched prte_signal orte_forward_job_control";

/// The value lists alternatives, as in "ssh -q : rsh".
void set_remote_agent(OptionsBuilder& builder, const Value& value) {
    const auto words = split_words(split(value.text, ':').front());
    if (words.empty()) fail("it names no program");
    builder.settings.starter.program = words.front();
    builder.hosts.program_is_remote_shell = true;
    builder.agent_arguments.assign(words.begin() + 1, words.end());
}

std::vector<std::string> words_of_value(const Value& value) {
    const auto words = split_words(value.text);
    return {words.begin(), words.end()};
}

/// Chooses how daemons are started; a value such as ^slurm excludes a way.
void choose_launch_component(OptionsBuilder& builder, const Value& value) {
    if (value.text == "isolated" || value.text == "^rsh" || value.text == "^ssh") return;
    if (value.text.starts_with('^') || value.text == "rsh") {
        builder.hosts.launcher = "ssh";
    } else if (planning::is_among(value.text, "ssh slurm tm lsf")) {
        builder.hosts.launcher = value.text;
    } else {
        fail("expected ssh, rsh, slurm, tm or lsf, not '{}'", value.text);
    }
}

/// A value such as ^slurm makes Open MPI ignore that scheduler's allocation.
void exclude_allocations(OptionsBuilder& builder, std::string_view components) {
    constexpr std::pair<std::string_view, std::string_view> job_variables[] = {{"slurm", "SLURM_JOB_ID"},
                                                                               {"tm", "PBS_JOBID"},
                                                                               {"pbs", "PBS_JOBID"},
                                                                               {"lsf", "LSB_JOBID"},
                                                                               {"gridengine", "PE_HOSTFILE"}};
    if (!components.starts_with('^')) return;
    for (const std::string_view excluded : split(components.substr(1), ',')) {
        for (const auto& [component, variable] : job_variables) {
            if (excluded == component && builder.environment->has(variable))
                builder.hosts.resource_manager = "user";
        }
    }
}

void set_default_host_file(OptionsBuilder& builder, const Value& value) {
    builder.default_host_file = value.text == "none" ? "" : value.text;
    builder.default_host_file_is_parameter = value.text != "none";
}

void set_mapping_policy(OptionsBuilder& builder, const Value& value) {
    apply_map_by(builder, value.text);
    if (!open_mpi_policy(builder)) fail("'{}' is not one of Open MPI's policies", value.text);
    builder.mapping.is_from_parameter |= !builder.placement.map_by.empty();
}

void set_binding_policy(OptionsBuilder& builder, const Value& value) {
    apply_bind_to(builder, value.text);
    if (!open_mpi_policy(builder)) fail("'{}' is not one of Open MPI's policies", value.text);
    builder.mapping.is_from_parameter = true;
}

void set_default_slots(OptionsBuilder& builder, const Value& value) {
    builder.hosts.rules.bare_lines_have_cores = true;
    if (value.text == "cores") return;
    builder.hosts.default_slots =
        value.is_word ? value.text.substr(0, value.text.size() - 1) : std::to_string(value.number);
}

constexpr ValueRule mca_text = takes::text("");
constexpr Traits of_warning{.repeatable = true};

constexpr Option open_mpi_parameter_rows[] = {
    {"orte_default_hostfile prte_default_hostfile", takes::file, "", set_default_host_file},
    {"orte_default_dash_host prte_default_dash_host",
     mca_text,
     "",
     [](OptionsBuilder& b, const Value& v) { b.hosts.list = v.text == "none" ? "" : v.text; },
     {.decides = decides::hosts}},
    {"orte_set_default_slots prte_set_default_slots",
     takes::integer(1, most_per_host, "cores hwthreads sockets packages numas"), "", set_default_slots},
    {"ras", mca_text, "", [](OptionsBuilder& b, const Value& v) { exclude_allocations(b, v.text); }},
    {"plm", mca_text, "", choose_launch_component},
    {"plm_rsh_agent plm_ssh_agent orte_rsh_agent prte_ssh_agent pls_rsh_agent pls_ssh_agent",
     mca_text,
     "",
     set_remote_agent,
     {.decides = decides::starter_program}},
    {"plm_rsh_args plm_ssh_args", mca_text, "",
     [](OptionsBuilder& b, const Value& v) { b.hosts.remote_shell_arguments = words_of_value(v); }},
    {"plm_slurm_args", mca_text, "",
     [](OptionsBuilder& b, const Value& v) { b.hosts.srun_arguments = words_of_value(v); }},
    {"plm_rsh_force_rsh plm_ssh_force_ssh *_disable_qrsh", takes::nothing, "",
     [](OptionsBuilder& b, const Value& v) {
         if (v.on) b.hosts.launcher = "ssh";
     }},
    {"mca_base_env_list", mca_text, "", [](OptionsBuilder& b, const Value& v) { b.variable_list = v.text; }},
    {"mca_base_env_list_delimiter", mca_text, "",
     [](OptionsBuilder& b, const Value& v) { b.variable_list_separator = v.text.front(); }},
    {"rmaps_base_mapping_policy rmaps_base_schedule_policy rmaps_default_mapping_policy map_by mapby",
     mca_text,
     "",
     set_mapping_policy,
     {.decides = decides::mapping}},
    {"rmaps_base_bycore",
     takes::nothing,
     "",
     [](OptionsBuilder& b, const Value& v) {
         if (v.on) set_mapping_policy(b, {"core"});
     },
     {.decides = decides::mapping}},
    {"rmaps", mca_text, "",
     [](OptionsBuilder& b, const Value& v) {
         if (v.text == "seq") apply_map_by(b, "seq");
     }},
    {"hwloc_base_binding_policy hwloc_default_binding_policy bind_to bindto",
     mca_text,
     "",
     set_binding_policy,
     {.decides = decides::binding}},
    {"orte_abort_on_non_zero_status prte_abort_on_non_zero_status state_base_error_non_zero_exit",
     takes::nothing, "", [](OptionsBuilder& b, const Value& v) { b.kill_on_bad_exit = v.on; }},

    {"*_allowed_exit_without_sync", mca_text,
     "Ignored: a rank that exits without MPI_Finalize ends the job, unless -disable-auto-cleanup is given",
     ignore_with_warning, of_warning},
    {"orte_fork_agent odls_base_exec_agent", mca_text, "Ignored: put the command before the program",
     ignore_with_warning, of_warning},
    {"*_pass_libpath", mca_text, "Ignored: use -x LD_LIBRARY_PATH", ignore_with_warning, of_warning},
    {"mca_base_envar_file_prefix", mca_text, "Ignored: use --tune", ignore_with_warning, of_warning},
    {"hwloc_base_topo_file *_use_topo_file rmaps_base_topology", mca_text, "Ignored: set HWLOC_XMLFILE",
     ignore_with_warning, of_warning},
    {"orte_* prte_* plm_* ras_* rmaps_* hwloc_* odls_* state_* *_forward_signals", mca_text,
     "Ignored: Iolaus has nothing like it", ignore_with_warning, of_warning},
};

}  // namespace

ParameterTable open_mpi_parameters() {
    return {"OMPI_MCA_ PRTE_MCA_", open_mpi_aliases, harmless_mca_parameters, open_mpi_parameter_rows};
}

}  // namespace iolaus::options
