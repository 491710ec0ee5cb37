// The options and variables of HPE's launcher, PALS.
#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/typed_text.hpp"
#include "launcher/options/builder.hpp"
#include "launcher/options/intel_pinning.hpp"
#include "launcher/options/open_mpi.hpp"
#include "launcher/options/parameters.hpp"

namespace iolaus::options {
namespace {

/// Hydra's form of a binding to listed sets of CPUs.
std::string user_binding(std::string_view sets, char separator, RangeSet (*parse)(std::string_view)) {
    std::vector<std::string> entries;
    for (const std::string_view set : split(sets, separator)) {
        std::string& entry = entries.emplace_back(parse(set).text());
        std::replace(entry.begin(), entry.end(), ',', '+');
    }
    return "user:" + join(entries, ",");
}

/// Takes the "verbose," off the start of a binding.
std::string without_verbose(OptionsBuilder& builder, const Value& value) {
    constexpr std::string_view verbose = "verbose";
    std::string text = lower_case(value.text);
    if (!text.starts_with(verbose)) return text;
    builder.placement.report_bindings = true;
    return text.erase(0, verbose.size() + 1);
}

/// Intel MPI has this option too, with a number of CPUs for each rank or a list.
void set_cpu_binding(OptionsBuilder& builder, const Value& value) {
    const std::string text = without_verbose(builder, value);
    std::string& bind_to = builder.placement.bind_to;
    if (text.starts_with("list:")) {
        bind_to = user_binding(text.substr(5), ':', parse_cpu_list);
    } else if (text.starts_with("mask:")) {
        bind_to = user_binding(text.substr(5), ',', parse_cpu_mask);
    } else if (text == "depth" || text.empty()) {
        builder.binds_by_depth = true;
    } else if (planning::is_among(text, "thread threads")) {
        bind_to = "rr";
    } else if (planning::is_among(text, "none numa socket core cores")) {
        bind_to = text == "cores" ? "core" : text;
    } else if (parse_number<std::uint16_t>(text).value_or(0) == 0) {
        fail(
            "expected depth, thread, core, numa, socket, none, list:CPUS:CPUS..., mask:MASK,... or a number of "
            "CPUs, not '{}'",
            value.text);
    } else if (builder.dialect->binding == BindingRules::intel) {
        apply_pin_domain(builder.intel, text);
    } else {
        bind_to = "hwthread:" + text;
    }
}

void set_memory_binding(OptionsBuilder& builder, const Value& value) {
    const std::string text = without_verbose(builder, value);
    if (text == "none" || text == "local") {
        builder.placement.membind = text == "local" ? "bind" : "none";
    } else if (text.starts_with("list:") || text.starts_with("mask:")) {
        builder.warn(builder.given->spelling +
                     " is ignored: ranks cannot have lists of their own; use local, or numactl");
    } else {
        fail("expected none or local, not '{}'", value.text);
    }
}

constexpr Option pals_rows[] = {
    {"--cpu-bind",
     takes::text("HOW", "depth thread core numa socket none"),
     "Bind by depth, core or N CPUs, or list:0-1:2,3",
     set_cpu_binding,
     {.decides = decides::binding}},
    {"--depth",
     takes::integer(1, most_cpus_per_rank),
     "Bind each rank to N consecutive CPUs",
     [](OptionsBuilder& b, const Value& v) { b.block().depth = v.count(); },
     {.per_block = true}},
    {"--mem-bind", takes::text("HOW", "none local"), "Keep a rank's memory local, or not", set_memory_binding},
    {"--label",
     takes::nothing,
     "Put the host and rank before each line",
     [](OptionsBuilder& b, const Value&) { b.settings.output.label = "%h %r: "; },
     {.decides = decides::label}},
    {"--no-abort-on-failure",
     takes::nothing,
     "Let the others go on after a non-zero exit",
     [](OptionsBuilder& b, const Value&) { b.kill_on_bad_exit = false; },
     {.decides = decides::bad_exit}},
    {"--line-buffer --no-line-buffer", takes::nothing, "Not needed: lines are never mixed", not_needed},
    {"--transfer --no-transfer", takes::nothing, "Not needed where the hosts share the program", not_needed},
    {"--no-vni --shared --exclusive --no-label", takes::nothing, "Not needed: the scheduler decides that",
     not_needed},
    {"--pmi", takes::text("NAME"), "Not needed: PMI and PMIx are both served", not_needed},
    {"--rlimits", takes::text("A,B"), "Not needed: limits reach other hosts", not_needed},
    {"--single-node-vni", takes::nothing, "Ignored: Iolaus allocates no Slingshot VNI", ignore_with_warning},
    {"--gpu-bind", takes::text("HOW"), "Ignored: use -gpus-per-proc", ignore_with_warning},
    {"--procinfo-file", takes::file, "Ignored: iolaus ps lists running jobs", ignore_with_warning},
    {"--include-tasks --exclude-tasks", takes::text("A,B"), "Ignored: Iolaus runs no ATOM tasks",
     ignore_with_warning},
    {"--umask", takes::text("MASK"), "Ignored: call umask in a wrapper", ignore_with_warning},
};

constexpr ParameterTable::Alias pals_aliases[] = {
    {"NRANKS", "-n"},   {"PPN", "-ppn"},      {"HOSTLIST", "-hosts"},     {"HOSTFILE", "-f"},
    {"WDIR", "-gwdir"}, {"PATH", "-gpath"},   {"CPU_BIND", "--cpu-bind"}, {"MEM_BIND", "--mem-bind"},
    {"SOFT", "-soft"},  {"LABEL", "--label"}, {"ENVLIST", "-genvlist"},
};

/// Every rank is given PALS_DEPTH, so an mpiexec inside a rank must not take it for a request.
void set_default_depth(OptionsBuilder& builder, const Value& value) {
    if (!builder.environment->has("PALS_RANKID")) builder.block().depth = value.count();
}

constexpr Option pals_variable_rows[] = {
    {"DEPTH", takes::integer(1, most_cpus_per_rank), "", set_default_depth},
    {"ABORT_ON_FAILURE", takes::nothing, "",
     [](OptionsBuilder& b, const Value& v) { b.kill_on_bad_exit = v.on; }},
    {"ENVALL",
     takes::nothing,
     "",
     [](OptionsBuilder& b, const Value& v) { b.global_inheritance = {.only_named = !v.on}; },
     {.decides = decides::inheritance}},
    {"UMASK GPU_BIND",
     takes::text(""),
     "Ignored: Iolaus has nothing like it",
     ignore_with_warning,
     {.repeatable = true}},
};

}  // namespace

OptionGroup pals_options() {
    return {"From PALS", pals_rows, "pals"};
}

ParameterTable pals_parameters() {
    return {"PALS_", pals_aliases, "", pals_variable_rows};
}

}  // namespace iolaus::options
