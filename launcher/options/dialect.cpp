#include "launcher/options/dialect.hpp"

#include "base/text.hpp"

namespace iolaus::options {
namespace {

constexpr Dialect::Meaning open_mpi_meanings[] = {
    {"-N", "--npernode"},
    {"-s", "--preload-binary"},
    {"-d", "--debug-devel"},
    {"--cpus-per-rank", "--cpus-per-proc"},
};

constexpr Dialect::Meaning intel_meanings[] = {
    {"-machinefile", "-machine"},
    {"-tune", "-tuning-bin"},
};

constexpr Dialect::Meaning pals_meanings[] = {
    {"-d", "--depth"},        {"-l", "--label"},          {"--env", "-genv"},
    {"--envall", "-genvall"}, {"--envnone", "-genvnone"}, {"--envlist", "-genvlist"},
};

constexpr Dialect known_dialects[] = {
    {.name = "hydra", .launcher = "Hydra", .refuses_mixed_case_binding = true},
    {
        .name = "openmpi",
        .launcher = "Open MPI",
        .meanings = open_mpi_meanings,
        .own_aliases = "H wd",
        .slots = {.default_host_has_cores = true,
                  .bare_lines_have_cores = true,
                  .gathers_hosts = true,
                  .lists_keep_own_slots = true,
                  .spreads_excess = true},
        .binding = BindingRules::open_mpi,
        .kill_on_bad_exit = true,
        .unbuffered = true,
        .searches_directory = true,
        // The two paths stand in for Open MPI's own directories, which its launcher adds on other hosts.
        .login_prefixes = "OMPI_ OPAL_ PMIX_ UCX_ IOLAUS_ PATH LD_LIBRARY_PATH",
        .last_repeat_wins = true,
        .takes_abbreviations = true,
        .maps_each_block = true,
        .parameter_files = ".openmpi/mca-params.conf .prte/mca-params.conf",
    },
    {
        .name = "intel",
        .launcher = "Intel MPI",
        .meanings = intel_meanings,
        .own_aliases = "perhost grr nolocal gwdir gpath genvexcl envexcl hosts-group branch-count",
        .slots = {.default_host_has_cores = true, .all_hosts_have_cores = true, .blocks_take_one_slot = true},
        .binding = BindingRules::intel,
        .last_repeat_wins = true,
        .last_conflict_wins = true,
        .files_have_quotes = true,
    },
    {
        .name = "pals",
        .launcher = "PALS",
        .meanings = pals_meanings,
        .kill_on_bad_exit = true,
        .sets_pals_variables = true,
        .last_repeat_wins = true,
        .takes_abbreviations = true,
        .takes_attached_numbers = true,
    },
};

}  // namespace

std::span<const Dialect> dialects() {
    return known_dialects;
}

const Dialect* find_dialect(std::string_view name) {
    for (const Dialect& dialect : known_dialects) {
        if (dialect.name == lower_case(name)) return &dialect;
    }
    return nullptr;
}

}  // namespace iolaus::options
