// The I_MPI_* variables that Intel MPI's launcher reads. The names are those of impi_info -all, and older ones.
#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/typed_text.hpp"
#include "launcher/options/builder.hpp"
#include "launcher/options/intel_pinning.hpp"
#include "launcher/options/parameters.hpp"

namespace iolaus::options {
namespace {

constexpr ParameterTable::Alias intel_aliases[] = {
    {"HYDRA_HOSTS_GROUP", "-hosts"},
    {"HYDRA_BOOTSTRAP_EXEC", "-launcher-exec"},
    {"HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", "-launcher-exec-args"},
    {"HYDRA_IFACE", "-iface"},
    {"HYDRA_NAMESERVER", "-nameserver"},
    {"HYDRA_DEBUG", "-v"},
    {"JOB_TIMEOUT MPIEXEC_TIMEOUT", "--timeout"},
    {"JOB_STARTUP_TIMEOUT", "--host-timeout"},
    {"FAULT_CONTINUE", "-disable-auto-cleanup"},
    {"GTOOL", "-gtool"},
};

/// These choose among the launcher's internals, or describe the job to a rank that may itself call mpiexec.
constexpr std::string_view harmless_intel_variables =
    "HYDRA_BSTRAP_* HYDRA_DEMUX HYDRA_TOPOLIB HYDRA_PMI_* HYDRA_PROXY_WAIT HYDRA_SERVICE_PORT HYDRA_GDB_* "
    "HYDRA_UUID HYDRA_LAUNCH_TYPE HYDRA_TREE_LEVEL HYDRA_UNIQUE_PROXIES HYDRA_CLEANUP HYDRA_USE_APP_TOPOLOGY "
    "HYDRA_COLLECTIVE_LAUNCH JOB_RESPECT_PROCESS_PLACEMENT JOB_SIGNAL_PROPAGATION JOB_CHECK_LIBS "
    "JOB_TRACE_LIBS "
    "JOB_CONTEXT JOB_FAST_STARTUP PIN_INFO* PIN_MAP* PIN_MODE PIN_DOM PIN_UNIT PIN_DOMAIN_SIZE PIN_RESPECT_HCA "
    "PIN_SHOW_REAL_MASK PIN_UNFOLD_MASK";

void set_intel_per_host(OptionsBuilder& builder, const Value& value) {
    if (!value.is_word) {
        builder.hosts.ranks_per_host = value.count();
    } else if (value.text == "all" || !builder.hosts.rules.all_hosts_have_cores) {
        builder.hosts.ppr_object = value.text == "all" ? "hwthread" : "core";
        builder.placement.ranks_per_object = 1;
        builder.hosts.ppr_implies_binding = false;
    }
}

/// A branch count of 0 or -1 turns the tree off.
void set_branch_count(OptionsBuilder& builder, const Value& value) {
    builder.settings.fanout = value.number > 0 ? value.count() : most_per_host;
}

void set_pinning_switch(OptionsBuilder& builder, const Value& value) {
    builder.intel.pinning_is_off = !value.on;
    builder.intel.pin();
}

void check_respect_for_cpuset(OptionsBuilder& /*builder*/, const Value& value) {
    if (!value.on) fail("ranks are always bound inside the CPUs that mpiexec may use");
}

constexpr Traits of_pinning{.decides = decides::binding};
constexpr ValueRule any_text = takes::text("");

constexpr Option intel_variable_rows[] = {
    {"HYDRA_HOST_FILE", takes::file, "", [](OptionsBuilder& b, const Value& v) { b.intel_host_file = v.text; }},
    {"PERHOST",
     takes::integer(1, most_per_host, "all allcores"),
     "",
     set_intel_per_host,
     {.decides = decides::ranks_per_host}},
    {"HYDRA_BOOTSTRAP", takes::choice("", "ssh rsh fork slurm srun pbs pbsdsh lsf blaunch sge qrsh"), "",
     [](OptionsBuilder& b, const Value& v) { b.hosts.launcher = v.text; }},
    {"HYDRA_RMK", takes::choice("", "user slurm ll lsf sge pbs cobalt"), "",
     [](OptionsBuilder& b, const Value& v) { b.hosts.resource_manager = v.text; }},
    {"HYDRA_BOOTSTRAP_AUTOFORK", takes::nothing, "",
     [](OptionsBuilder& b, const Value& v) { b.hosts.fork_locally = v.on; }},
    {"HYDRA_BRANCH_COUNT", takes::integer(-1, most_per_host), "", set_branch_count},
    {"HYDRA_ENV",
     any_text,
     "",
     [](OptionsBuilder& b, const Value& v) { b.global_inheritance = {.only_named = v.text != "all"}; },
     {.decides = decides::inheritance}},
    {"PORT_RANGE", any_text, "", set_port_range},

    {"PIN", takes::nothing, "", set_pinning_switch, of_pinning},
    {"PIN_DOMAIN", any_text, "", [](OptionsBuilder& b, const Value& v) { apply_pin_domain(b.intel, v.text); },
     of_pinning},
    {"PIN_ORDER", any_text, "", [](OptionsBuilder& b, const Value& v) { apply_pin_order(b.intel, v.text); },
     of_pinning},
    {"PIN_CELL", any_text, "", [](OptionsBuilder& b, const Value& v) { apply_pin_cell(b.intel, v.text); },
     of_pinning},
    {"PIN_PROCESSOR_LIST PIN_PROCS", any_text, "",
     [](OptionsBuilder& b, const Value& v) { apply_processor_list(b.intel, v.text); }, of_pinning},
    {"PIN_PROCESSOR_EXCLUDE_LIST", any_text, "",
     [](OptionsBuilder& b, const Value& v) { b.intel.pin().excluded = parse_cpu_list(v.text); }, of_pinning},
    {"PIN_RESPECT_CPUSET", takes::nothing, "", check_respect_for_cpuset},

    {"JOB_TIMEOUT_SIGNAL JOB_ABORT_SIGNAL",
     any_text,
     "Ignored: ranks get SIGTERM, and SIGKILL after --kill-after",
     ignore_with_warning,
     {.repeatable = true}},
    {"OFFLOAD_DEVICES OFFLOAD_DEVICE_LIST OFFLOAD_DOMAIN* OFFLOAD_CELL* OFFLOAD_PIN",
     any_text,
     "Ignored: use -gpus-per-proc or -gpu-subdevs-per-proc",
     ignore_with_warning,
     {.repeatable = true}},
    {"HBW_POLICY HBM_POLICY BIND_NUMA BIND_ORDER",
     any_text,
     "Ignored: use -membind",
     ignore_with_warning,
     {.repeatable = true}},
    {"HYDRA_* JOB_* PIN_* FAULT_NODE_CONTINUE",
     any_text,
     "Ignored: Iolaus has nothing like it",
     ignore_with_warning,
     {.repeatable = true}},
};

}  // namespace

ParameterTable intel_parameters() {
    return {"I_MPI_", intel_aliases, harmless_intel_variables, intel_variable_rows};
}

}  // namespace iolaus::options
