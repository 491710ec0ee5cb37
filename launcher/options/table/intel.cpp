// Intel MPI's options that are no plain aliases of Hydra's.
#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/typed_text.hpp"
#include "launcher/options/builder.hpp"

namespace iolaus::options {
namespace {

void set_remote_shell(OptionsBuilder& builder, const Value& value) {
    builder.settings.starter.program = value.text;
    builder.hosts.program_is_remote_shell = true;
    builder.agent_arguments.clear();
}

void read_tool_file(OptionsBuilder& builder, const Value& value) {
    planning::for_each_line(
        planning::read_typed_file(value.text, "tool file"), value.text,
        [&](std::string_view line, std::uint32_t /*number*/) { (builder.intel.tools += ';') += line; });
}

void print_protocols(OptionsBuilder& builder, const Value& /*value*/) {
    builder.global_variables.set("I_MPI_PRINT_PROT", "1");
    builder.placement.report_bindings = true;
}

constexpr Option intel_rows[] = {
    {"-rr", takes::nothing, "Give one rank to each host in turn",
     [](OptionsBuilder& b, const Value&) { b.intel.round_robin = true; }},
    {"-r -rsh",
     takes::text("PROGRAM", "ssh rsh"),
     "The remote shell that reaches other hosts",
     set_remote_shell,
     {.decides = decides::starter_program}},
    {"-gtool", takes::text("COMMAND:RANKS"), "Run those ranks under a tool, as in gdb:3",
     [](OptionsBuilder& b, const Value& v) { b.intel.tools += ";" + v.text; }},
    {"-gtoolfile", takes::file, "As -gtool, for each line of FILE", read_tool_file},
    {"-aps", takes::nothing, "Run every rank under Intel's profiler, aps",
     [](OptionsBuilder& b, const Value&) { b.intel.tools += ";aps:all"; }},
    {"-mps", takes::nothing, "The same, for MPI and OpenMP only",
     [](OptionsBuilder& b, const Value&) { b.intel.tools += ";aps --collection-mode=omp,mpi:all"; }},
    {"-trace", takes::nothing, "Preload Intel's trace collector",
     [](OptionsBuilder& b, const Value&) { b.intel.libraries.emplace_back("libVT.so"); }},
    {"-trace-imbalance", takes::nothing, "Preload its library for load imbalance",
     [](OptionsBuilder& b, const Value&) { b.intel.libraries.emplace_back("libVTim.so"); }},
    {"-check_mpi -check", takes::nothing, "Preload its library that checks MPI calls",
     [](OptionsBuilder& b, const Value&) { b.intel.libraries.emplace_back("libVTmc.so"); }},
    {"-trace-pt2pt -trace-collectives", takes::nothing, "Ignored: set VT_CONFIG", ignore_with_warning},
    {"-ilp64", takes::nothing, "Preload Intel MPI's library for 64-bit integers",
     [](OptionsBuilder& b, const Value&) { b.intel.libraries.emplace_back("libmpi_ilp64.so"); }},
    {"-prot", takes::nothing, "Show the library's protocols, and the bindings", print_protocols},
    {"-tuning-bin", takes::file, "Set I_MPI_TUNING_BIN, as Intel's -tune does",
     [](OptionsBuilder& b, const Value& v) { b.global_variables.set("I_MPI_TUNING_BIN", v.text); }},
    {"-print-rank-map", takes::nothing, "Print each host's ranks before they start",
     [](OptionsBuilder& b, const Value&) { b.print_rank_map = true; }},
    {"-prepend-timestamp", takes::nothing, "Put the time before each line",
     [](OptionsBuilder& b, const Value&) { b.timestamps = Timestamps::intel; }},
    {"-silent-abort", takes::nothing, "Print no message about MPI_Abort",
     [](OptionsBuilder& b, const Value&) { b.settings.silent_abort = true; }},
    {"-ordered-output", takes::nothing, "Not needed: lines are never mixed", not_needed},
    {"-cleanup", takes::nothing, "Not needed: a job leaves no process behind", not_needed},
    {"-pmi-connect", takes::text("MODE"), "Not needed: keys are always cached on each host", not_needed},
    {"-pmi-aggregate -pmi-noaggregate", takes::nothing, "Not needed: keys are always sent together",
     not_needed},
    {"-rdma -dapl -ib -psm -psm2 -tmi -ofi", takes::nothing, "Ignored: set I_MPI_FABRICS or FI_PROVIDER",
     ignore_with_warning},
};

}  // namespace

OptionGroup intel_options() {
    return {"From Intel MPI", intel_rows, "intel"};
}

}  // namespace iolaus::options
