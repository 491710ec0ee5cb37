// Open MPI's options for hosts, mapping and binding that are no plain aliases of Hydra's.
#include "base/error.hpp"
#include "launcher/options/builder.hpp"
#include "launcher/options/open_mpi.hpp"

namespace iolaus::options {
namespace {

constexpr Traits of_ranks_per_host{.decides = decides::ranks_per_host};
constexpr Traits of_mapping{.decides = decides::mapping};
constexpr Traits of_binding{.decides = decides::binding};

constexpr Option open_mpi_rows[] = {
    {"-N",
     takes::integer(0, most_ranks),
     "Beside -n, ranks per host; alone, as -n",
     [](OptionsBuilder& b, const Value& v) { b.block().capital_n = v.count(); },
     {.per_block = true}},
    {"--default-hostfile", takes::file, "As -f, where no other option names hosts",
     [](OptionsBuilder& b, const Value& v) {
         b.default_host_file = v.text;
         b.default_host_file_is_parameter = false;
     }},
    {"--rankfile -rf", takes::file, "Take each rank's host and cores from FILE",
     [](OptionsBuilder& b, const Value& v) { b.hosts.rank_file = v.text; }},
    {"--rank-by --rankby", takes::text("WHAT", "slot node fill span core hwthread socket numa"),
     "The order in which ranks are numbered",
     [](OptionsBuilder& b, const Value& v) { apply_rank_by(b, v.text); }},
    {"--npernode", takes::integer(1, most_per_host), "As --map-by ppr:N:node",
     [](OptionsBuilder& b, const Value& v) { apply_ranks_per_node(b, v.count()); }, of_ranks_per_host},
    {"--pernode", takes::nothing, "As --npernode 1",
     [](OptionsBuilder& b, const Value&) { apply_ranks_per_node(b, 1); }, of_ranks_per_host},
    {"--npersocket", takes::integer(1, most_per_host), "As --map-by ppr:N:socket",
     [](OptionsBuilder& b, const Value& v) { apply_map_by(b, fmt::format("ppr:{}:socket", v.number)); },
     of_mapping},
    {"--bynode", takes::nothing, "As --map-by node",
     [](OptionsBuilder& b, const Value&) { apply_map_by(b, "node"); }, of_mapping},
    {"--byslot", takes::nothing, "As --map-by slot",
     [](OptionsBuilder& b, const Value&) { apply_map_by(b, "slot"); }, of_mapping},
    {"--bind-to-core", takes::nothing, "As -bind-to core",
     [](OptionsBuilder& b, const Value&) { apply_bind_to(b, "core"); }, of_binding},
    {"--bind-to-socket", takes::nothing, "As -bind-to socket",
     [](OptionsBuilder& b, const Value&) { apply_bind_to(b, "socket"); }, of_binding},
    {"--cpus-per-proc", takes::integer(1, most_cpus_per_rank), "As --map-by :PE=N",
     [](OptionsBuilder& b, const Value& v) { b.mapping.cpus_to_bind = v.count(); }},
    {"--cpu-set --cpu-list", takes::text("CORES"), "Keep the job to these cores, such as 0-3,8",
     [](OptionsBuilder& b, const Value& v) { b.placement.cpu_set = v.text; }},
    {"--use-hwthread-cpus", takes::nothing, "Count hardware threads, not cores",
     [](OptionsBuilder& b, const Value&) { b.placement.hwthreads_as_cpus = true; }},
    {"--nooversubscribe",
     takes::nothing,
     "As --oversubscribe=refuse",
     [](OptionsBuilder& b, const Value&) { b.placement.oversubscribe = Oversubscribe::refuse; },
     {.decides = decides::oversubscription}},
    {"--bycore", takes::nothing, "As --map-by core",
     [](OptionsBuilder& b, const Value&) { apply_map_by(b, "core"); }, of_mapping},
    {"--bysocket", takes::nothing, "As --map-by socket",
     [](OptionsBuilder& b, const Value&) { apply_map_by(b, "socket"); }, of_mapping},
    {"--ppr", takes::text("N:OBJECT"), "As --map-by ppr:N:OBJECT",
     [](OptionsBuilder& b, const Value& v) { apply_map_by(b, "ppr:" + v.text); }, of_mapping},
    {"--bind-to-none", takes::nothing, "As -bind-to none",
     [](OptionsBuilder& b, const Value&) { apply_bind_to(b, "none"); }, of_binding},
    {"--max-vm-size", takes::text("N"), "Ignored: list fewer hosts", ignore_with_warning},
    {"--hetero-nodes --hetero-apps", takes::nothing, "Not needed: each host binds its own ranks", not_needed},
};

}  // namespace

OptionGroup open_mpi_options() {
    return {"From Open MPI: placement", open_mpi_rows, "openmpi"};
}

}  // namespace iolaus::options
