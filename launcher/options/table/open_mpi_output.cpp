// Open MPI's options for the ranks' output, and for showing the placement.
#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "iofwd/pattern.hpp"
#include "launcher/hosts/typed_text.hpp"
#include "launcher/options/builder.hpp"

namespace iolaus::options {
namespace {

/// Takes a directory, which may be followed by :nocopy.
std::string take_output_path(OutputSettings& output, std::string_view path) {
    constexpr std::string_view no_copy = ":nocopy";
    output.also_to_streams = !lower_case(path).ends_with(no_copy);
    if (!output.also_to_streams) path.remove_suffix(no_copy.size());
    if (path.empty()) fail("the name is empty");
    return escape_pattern(path);
}

void set_output_tree(OptionsBuilder& builder, const Value& value) {
    OutputSettings& output = builder.settings.output;
    const std::string pattern = take_output_path(output, value.text);
    output.file_patterns = {pattern + "/1/rank.%r/stdout", pattern + "/1/rank.%r/stderr"};
}

constexpr std::string_view open_mpi_tag = "[1,%r]<%s>:";

void apply_output_directive(OptionsBuilder& builder, std::string_view directive) {
    OutputSettings& output = builder.settings.output;
    const std::size_t equals = directive.find('=');
    const std::string name = lower_case(directive.substr(0, std::min(equals, directive.find(':'))));
    std::string path(equals == directive.npos ? "" : directive.substr(equals + 1));
    if (const std::size_t raw = lower_case(path).rfind(":raw"); raw != path.npos) path.erase(raw, 4);
    if (lower_case(directive).find(":raw") != std::string::npos || name == "raw") output.unbuffered = true;

    if (planning::is_among(name, "tag tag-detailed tag-fullname")) {
        output.label = open_mpi_tag;
    } else if (name == "rank") {
        output.label = "[%r]<%s>: ";
    } else if (name == "timestamp") {
        builder.timestamps = Timestamps::open_mpi;
    } else if (name == "merge" || name == "merge-stderr-to-stdout") {
        output.merge_stderr = true;
    } else if (name == "dir" || name == "directory") {
        set_output_tree(builder, {path});
    } else if (name == "file" || name == "filename") {
        const std::string pattern = take_output_path(output, path);
        output.file_patterns = {pattern + ".1.%r.out", pattern + ".1.%r.err"};
    } else if (name == "xml") {
        builder.warn("--output xml is ignored: output stays plain text");
    } else if (!name.empty() && name != "raw") {
        fail("expected tag, rank, timestamp, merge, dir=DIR, file=NAME or :raw, not '{}'", directive);
    }
}

void set_output_directives(OptionsBuilder& builder, const Value& value) {
    for (const std::string_view directive : split(value.text, ',')) apply_output_directive(builder, directive);
}

void set_displays(OptionsBuilder& builder, const Value& value) {
    for (const std::string_view directive : split(value.text, ',')) {
        const std::string name = lower_case(directive.substr(0, directive.find_first_of("=:")));
        if (name == "bind" || name == "bindings") {
            builder.placement.report_bindings = true;
        } else if (planning::is_among(name, "map map-devel alloc allocation topo cpus")) {
            builder.placement.show_map = true;
        } else {
            fail("expected map, allocation or bindings, not '{}'", directive);
        }
    }
}

/// The library calls setvbuf, in MPI_Init. Open MPI 4 and 5 have different names for the parameter.
void set_stream_buffering(OptionsBuilder& builder, const Value& value) {
    for (const char* name : {"OMPI_MCA_ess_base_stream_buffering", "OMPI_MCA_ompi_stream_buffering"}) {
        builder.global_variables.set(name, std::to_string(value.number));
    }
    if (value.number >= 0) builder.settings.output.unbuffered = value.number < 2;
}

constexpr Traits may_repeat{.repeatable = true};

constexpr Option open_mpi_output_rows[] = {
    {"--display-map --display-allocation --display-topo", takes::nothing,
     "Show where ranks run, then start them",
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
    {"--output-filename --output-directory",
     takes::directory,
     "Copy output to DIR/1/rank.N/stdout and stderr",
     set_output_tree,
     {.decides = decides::stdout_file | decides::stderr_file}},
    {"--output", takes::text("HOW", "tag timestamp merge"), "As tag,timestamp,merge,dir=DIR,file=NAME,:raw",
     set_output_directives, may_repeat},
    {"--display-devel-map --display-devel-allocation --display-diffable-map", takes::nothing,
     "As --display-map", [](OptionsBuilder& b, const Value&) { b.placement.show_map = true; }},
    {"--display-comm", takes::nothing, "Have the library show its transports in MPI_Init",
     [](OptionsBuilder& b, const Value&) { b.global_variables.set("OMPI_MCA_ompi_display_comm", "mpi_init"); }},
    {"--display-comm-finalize", takes::nothing, "The same, in MPI_Finalize",
     [](OptionsBuilder& b, const Value&) {
         b.global_variables.set("OMPI_MCA_ompi_display_comm", "mpi_finalize");
     }},
    {"--stream-buffering", takes::integer(-1, 2), "Buffer no output (0), lines (1) or blocks (2)",
     set_stream_buffering},
    {"--xml", takes::nothing, "Ignored: output stays plain text", ignore_with_warning},
    {"--xml-file", takes::file, "Ignored: use --output-filename", ignore_with_warning},
    {"--xterm", takes::text("RANKS"), "Ignored: put xterm -e before the program", ignore_with_warning},
    {"--no-aggregate-help", takes::nothing, "Not needed: every message of a rank is shown", not_needed},
};

}  // namespace

OptionGroup open_mpi_output_options() {
    return {"From Open MPI: output", open_mpi_output_rows, "openmpi"};
}

}  // namespace iolaus::options
