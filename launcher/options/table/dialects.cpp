// Options that only Open MPI's or Intel MPI's users type, and that are no plain alias of ours.
#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "iofwd/pattern.hpp"
#include "launcher/options/builder.hpp"
#include "launcher/options/open_mpi.hpp"
#include "launcher/options/table.hpp"

namespace iolaus::options {
namespace {

/// As in Open MPI 5, what the first block exports reaches all blocks.
void export_variable(OptionsBuilder& builder, const Value& value) {
    Environment& variables =
        builder.block_index == 0 ? builder.global_variables : builder.block().app.variables;
    const std::size_t equals = value.text.find('=');
    const std::string name = value.text.substr(0, equals);
    if (name.empty()) fail("the name is empty");
    const auto set = [&](const std::string& variable, const std::string& text) {
        builder.named_variables.add(1, variable.size() + text.size());
        variables.set(variable, text);
    };
    if (equals != std::string::npos) {
        set(name, value.text.substr(equals + 1));
    } else if (name.ends_with('*')) {
        const std::string_view start(name.data(), name.size() - 1);
        for (const auto& [candidate, text] : *builder.environment) {
            if (candidate.starts_with(start)) set(candidate, text);
        }
    } else if (const auto text = builder.environment->get(name)) {
        set(name, *text);
    } else {
        builder.warn(fmt::format("-x {}: there is no such variable", name));
    }
}

/// The library reads its parameters from the environment. A few are addressed to the launcher.
void set_mca_parameter(OptionsBuilder& builder, const Value& value) {
    builder.global_variables.set("OMPI_MCA_" + value.name, value.text);
    StarterSettings& starter = builder.settings.starter;
    auto words = split_words(value.text);
    if (value.name == "plm_rsh_agent" || value.name == "plm_ssh_agent") {
        words = split_words(split(value.text, ':').front());
        if (words.empty()) fail("{} names no program", value.name);
        starter.program = words.front();
        builder.hosts.program_is_remote_shell = true;
        starter.extra_arguments.insert(starter.extra_arguments.end(), words.begin() + 1, words.end());
    } else if (value.name == "plm_rsh_args" || value.name == "plm_ssh_args") {
        builder.hosts.remote_shell_arguments.assign(words.begin(), words.end());
    }
}

void set_prefix(OptionsBuilder& builder, const Value& value) {
    const auto put_first = [&](const std::string& name, const std::string& directory) {
        const std::string rest =
            builder.global_variables.get(name).value_or(builder.environment->get(name).value_or(""));
        builder.global_variables.set(name, rest.empty() ? directory : directory + ":" + rest);
    };
    put_first("PATH", value.text + "/bin");
    put_first("LD_LIBRARY_PATH", value.text + "/lib");
}

void set_output_tree(OptionsBuilder& builder, const Value& value) {
    constexpr std::string_view no_copy = ":nocopy";
    OutputSettings& output = builder.settings.output;
    std::string_view directory = value.text;
    output.also_to_streams = !lower_case(directory).ends_with(no_copy);
    if (!output.also_to_streams) directory.remove_suffix(no_copy.size());
    if (directory.empty()) fail("the directory's name is empty");
    const std::string pattern = escape_pattern(directory);
    output.file_patterns = {pattern + "/1/rank.%r/stdout", pattern + "/1/rank.%r/stderr"};
}

constexpr std::string_view open_mpi_tag = "[1,%r]<%s>:";

void set_output_directives(OptionsBuilder& builder, const Value& value) {
    for (const std::string_view directive : split(value.text, ',')) {
        const std::string name = lower_case(directive.substr(0, directive.find('=')));
        if (name == "tag") {
            builder.settings.output.label = open_mpi_tag;
        } else if (name == "timestamp") {
            builder.timestamps = Timestamps::open_mpi;
        } else if (name == "merge" || name == "merge-stderr-to-stdout") {
            builder.settings.output.merge_stderr = true;
        } else if ((name == "dir" || name == "directory") && name.size() < directive.size()) {
            set_output_tree(builder, {std::string(directive.substr(name.size() + 1))});
        } else {
            fail("expected tag, timestamp, merge or dir=DIR, not '{}'", directive);
        }
    }
}

void set_displays(OptionsBuilder& builder, const Value& value) {
    for (const std::string_view directive : split(value.text, ',')) {
        const std::string name = lower_case(directive);
        if (name == "bind" || name == "bindings") {
            builder.placement.report_bindings = true;
        } else if (name == "map" || name == "alloc" || name == "allocation") {
            builder.placement.show_map = true;
        } else {
            fail("expected map, allocation or bindings, not '{}'", directive);
        }
    }
}

/// A number of CPUs for each rank, or list:0-5,7:8 with colons between the ranks.
void set_intel_binding(OptionsBuilder& builder, const Value& value) {
    constexpr std::string_view list = "list:";
    if (!value.text.starts_with(list)) {
        const auto depth = parse_number<std::uint16_t>(value.text);
        if (!depth || *depth == 0)
            fail("expected a number of CPUs, or list:CPUS:CPUS..., not '{}'", value.text);
        builder.placement.bind_to = fmt::format("hwthread:{}", *depth);
        return;
    }
    std::string entries = value.text.substr(list.size());
    std::replace(entries.begin(), entries.end(), ',', '+');
    std::replace(entries.begin(), entries.end(), ':', ',');
    builder.placement.bind_to = "user:" + entries;
}

constexpr Traits of_ranks_per_host{.decides = decides::ranks_per_host};
constexpr Traits of_mapping{.decides = decides::mapping};
constexpr Traits of_binding{.decides = decides::binding};
constexpr Traits may_repeat{.repeatable = true};

constexpr Option open_mpi_rows[] = {
    {"-N",
     takes::integer(0, most_ranks),
     "Beside -n, ranks per host; alone, as -n",
     [](OptionsBuilder& b, const Value& v) { b.block().capital_n = v.count(); },
     {.per_block = true}},
    {"-x",
     takes::text("NAME[=VALUE]"),
     "Pass a variable to the ranks",
     export_variable,
     {.per_block = true, .repeatable = true}},
    {"--mca --gmca --omca --prtemca", takes::assignment, "Set OMPI_MCA_NAME for all ranks", set_mca_parameter,
     may_repeat},
    {"--pmixmca --gpmixmca", takes::assignment, "Set PMIX_MCA_NAME for all ranks",
     [](OptionsBuilder& b, const Value& v) { b.global_variables.set("PMIX_MCA_" + v.name, v.text); },
     may_repeat},
    {"--prefix", takes::directory, "Put DIR/bin and DIR/lib first in the ranks' paths", set_prefix},
    {"--app", takes::file, "Read the blocks from FILE, one a line", nullptr},
    {"--default-hostfile", takes::file, "As -f, where no other option names hosts",
     [](OptionsBuilder& b, const Value& v) { b.default_host_file = v.text; }},
    {"--rankfile -rf", takes::file, "Take each rank's host and cores from FILE",
     [](OptionsBuilder& b, const Value& v) { b.hosts.rank_file = v.text; }},
    {"--rank-by", takes::text("WHAT", "slot node fill span core hwthread socket numa"),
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
     [](OptionsBuilder& b, const Value& v) { b.cpus_to_bind = v.count(); }},
    {"--cpu-set --cpu-list", takes::text("CORES"), "Keep the job to these cores, such as 0-3,8",
     [](OptionsBuilder& b, const Value& v) { b.placement.cpu_set = v.text; }},
    {"--use-hwthread-cpus", takes::nothing, "Count hardware threads, not cores",
     [](OptionsBuilder& b, const Value&) { b.placement.hwthreads_as_cpus = true; }, may_repeat},
    {"--nooversubscribe",
     takes::nothing,
     "As --oversubscribe=refuse",
     [](OptionsBuilder& b, const Value&) { b.placement.oversubscribe = Oversubscribe::refuse; },
     {.decides = decides::oversubscription}},
    {"--display-map --display-allocation", takes::nothing, "Show where ranks run, then start them",
     [](OptionsBuilder& b, const Value&) { b.placement.show_map = true; }, may_repeat},
    {"--display", takes::text("WHAT", "map allocation bindings"), "As --display-map or -report-bindings",
     set_displays, may_repeat},
    {"--tag-output",
     takes::nothing,
     "Put [1,RANK]<STREAM>: before each line",
     [](OptionsBuilder& b, const Value&) { b.settings.output.label = open_mpi_tag; },
     {.decides = decides::label}},
    {"--timestamp-output", takes::nothing, "Put the time and stream before each line",
     [](OptionsBuilder& b, const Value&) { b.timestamps = Timestamps::open_mpi; }},
    {"--merge-stderr-to-stdout", takes::nothing, "Send the ranks' stderr where their stdout goes",
     [](OptionsBuilder& b, const Value&) { b.settings.output.merge_stderr = true; }},
    {"--output-filename",
     takes::directory,
     "Copy output to DIR/1/rank.N/stdout and stderr",
     set_output_tree,
     {.decides = decides::stdout_file | decides::stderr_file}},
    {"--output", takes::text("HOW", "tag timestamp merge"), "Those four, as tag,timestamp,merge,dir=DIR",
     set_output_directives, may_repeat},
    {"--allow-run-as-root", takes::nothing, "Not needed: root may always run jobs",
     [](OptionsBuilder&, const Value&) {}, may_repeat},
};

constexpr Option intel_rows[] = {
    {"-cpu-bind", takes::text("N|list:CPUS"), "Bind each rank to N CPUs, or as in list:0-1:2,3",
     set_intel_binding, of_binding},
    {"-rr", takes::nothing, "Give one rank to each host in turn",
     [](OptionsBuilder& b, const Value&) { b.hosts.round_robin = true; }},
    {"-print-rank-map", takes::nothing, "Print each host's ranks before they start",
     [](OptionsBuilder& b, const Value&) { b.print_rank_map = true; }},
    {"-prepend-timestamp", takes::nothing, "Put the time before each line",
     [](OptionsBuilder& b, const Value&) { b.timestamps = Timestamps::intel; }},
    {"-silent-abort", takes::nothing, "Print no message about MPI_Abort",
     [](OptionsBuilder& b, const Value&) { b.settings.silent_abort = true; }},
    {"-ordered-output", takes::nothing, "Not needed: lines are never mixed",
     [](OptionsBuilder&, const Value&) {}},
};

}  // namespace

OptionGroup open_mpi_options() {
    return {"From Open MPI", open_mpi_rows};
}

OptionGroup intel_options() {
    return {"From Intel MPI", intel_rows};
}

}  // namespace iolaus::options
