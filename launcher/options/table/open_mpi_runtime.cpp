// Open MPI's options for the ranks' environment, and for its own daemons.
#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/hosts/typed_text.hpp"
#include "launcher/options/builder.hpp"
#include "launcher/options/cli11.hpp"
#include "launcher/options/values.hpp"

namespace iolaus::options {
namespace {

/// As in Open MPI 5, what the first block exports reaches all blocks.
void export_to_ranks(OptionsBuilder& builder, const Value& value) {
    export_variable(builder, value.text,
                    builder.block_index == 0 ? builder.global_variables : builder.block().app.variables);
}

void withhold_variable(OptionsBuilder& builder, const Value& value) {
    Inheritance& inheritance = builder.global_inheritance;
    std::erase(inheritance.names, value.text);
    if (!inheritance.only_named) inheritance.names.push_back(value.text);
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

/// Wrappers such as `apptainer exec IMAGE orted` put the ranks into a container.
void check_launch_agent(OptionsBuilder& builder, const Value& value) {
    const auto words = split_words(value.text);
    const bool is_daemon = words.size() == 1 && (words[0].ends_with("orted") || words[0].ends_with("prted"));
    if (!is_daemon) builder.warn(builder.given->spelling + " is ignored: put the wrapper before the program");
}

void set_runtime_options(OptionsBuilder& builder, const Value& value) {
    constexpr std::pair<std::string_view, std::string_view> same_as[] = {
        {"timeout", "--timeout"},
        {"donotlaunch", "--dry-run"},
        {"get-stack-traces", "--stacks"},
        {"report-state-on-timeout", "--stacks"},
        {"error-nonzero-status", "--kill-on-bad-exit"},
        {"fwd-environment", "--fwd-environment"},
        {"recoverable", "--enable-recovery"},
        {"continuous", "--enable-recovery"}};
    for (const std::string_view item : split(value.text, ',')) {
        const std::size_t equals = item.find('=');
        const std::string name = lower_case(item.substr(0, equals));
        const auto* known = std::find_if(std::begin(same_as), std::end(same_as),
                                         [&](const auto& pair) { return pair.first == name; });
        if (known != std::end(same_as)) {
            const Option& option = *find_option(known->second);
            option.apply(builder,
                         convert_value(option.value,
                                       {std::string(equals == item.npos ? "1" : item.substr(equals + 1))}));
        } else if (!planning::is_among(name, "show-progress aggregate-help")) {
            builder.warn(fmt::format("the runtime option {} is ignored: Iolaus has nothing like it", name));
        }
    }
}

void set_fault_tolerance(OptionsBuilder& builder, const Value& value) {
    const bool tolerates = value.text != "no";
    builder.settings.auto_cleanup = !tolerates;
    builder.settings.survivors_decide = tolerates;
    builder.global_variables.set("OMPI_MCA_mpi_ft_enable", tolerates ? "1" : "0");
}

constexpr Traits of_parameter{.repeatable = true};

constexpr Option open_mpi_runtime_rows[] = {
    {"-x --set-env",
     takes::text("NAME[=VALUE]"),
     "Pass a variable to the ranks",
     export_to_ranks,
     {.per_block = true, .repeatable = true}},
    {"--unset-env", takes::text("NAME"), "Keep a variable from the ranks", withhold_variable, of_parameter},
    {"--fwd-environment", takes::nothing, "Pass all variables to other hosts",
     [](OptionsBuilder& b, const Value& v) {
         if (v.on) b.global_inheritance.login_prefixes.clear();
     }},
    // parameters.hpp finds those that are addressed to the launcher.
    {"--mca --gmca --omca --gomca --prtemca", takes::assignment, "Set OMPI_MCA_NAME for mpiexec and all ranks",
     [](OptionsBuilder& b, const Value& v) { b.global_variables.set("OMPI_MCA_" + v.name, v.text); },
     of_parameter},
    {"--pmixmca --gpmixmca", takes::assignment, "Set PMIX_MCA_NAME for all ranks",
     [](OptionsBuilder& b, const Value& v) { b.global_variables.set("PMIX_MCA_" + v.name, v.text); },
     of_parameter},
    {"--tune -am --amca", takes::file, "Read -x and --mca settings from FILE", nullptr},
    {"--with-ft",
     takes::choice("MODE", "ulfm mpi yes no"),
     "ulfm: ranks may recover from the death of others",
     set_fault_tolerance,
     {.decides = decides::cleanup}},
    {"--prefix", takes::directory, "Put DIR/bin and DIR/lib first in the ranks' paths", set_prefix},
    {"--app", takes::file, "Read the blocks from FILE, one a line", nullptr},
    {"--enable-recovery --continuous",
     takes::nothing,
     "As -disable-auto-cleanup",
     [](OptionsBuilder& b, const Value& v) { b.settings.auto_cleanup = !v.on; },
     {.decides = decides::cleanup}},
    {"--runtime-options --rtos", takes::text("A,B"), "Such as timeout=S or error-nonzero-status=0",
     set_runtime_options, of_parameter},
    {"--debug-devel --debug-daemons --debug-daemons-file", takes::nothing, "As -v",
     [](OptionsBuilder& b, const Value&) { b.settings.verbose = true; }},
    {"--launch-agent", takes::text("COMMAND"), "Not needed for orted; a wrapper is ignored",
     check_launch_agent},
    {"--allow-run-as-root", takes::nothing, "Not needed: root may always run jobs", not_needed},
    {"--noprefix --no-app-prefix", takes::nothing, "Not needed: no prefix is implied", not_needed},
    {"--novm --do-not-resolve --use-regexp --fwd-mpirun-port --show-progress", takes::nothing,
     "Not needed: there are no Open MPI daemons", not_needed},
    {"--leave-session-attached --enable-instant-on-support --disable-recovery", takes::nothing,
     "Not needed: there are no Open MPI daemons", not_needed},
    {"--personality", takes::text("NAME"), "Not needed: every library is served", not_needed},
    {"--tmpdir", takes::directory, "Ignored: set TMPDIR", ignore_with_warning},
    {"--preload-binary", takes::nothing, "As --stage",
     [](OptionsBuilder& b, const Value&) { b.stage.programs = true; }},
    {"--preload-files", takes::text("A,B"), "Ignored: use --stage-in", ignore_with_warning},
    {"--ompi-server", takes::text("URI"), "Ignored: separate jobs cannot connect", ignore_with_warning},
    {"--cartofile -cf --report-events", takes::text("VALUE"), "Ignored: Iolaus has nothing like it",
     ignore_with_warning},
    {"--set-cwd-to-session-dir", takes::nothing, "Ignored: use -wdir", ignore_with_warning},
    {"--index-argv-by-rank", takes::nothing, "Ignored: a program keeps its name", ignore_with_warning},
    {"--report-pid --report-uri", takes::file, "Ignored: iolaus ps lists running jobs", ignore_with_warning},
    {"--output-proctable", takes::nothing, "Ignored: iolaus ps lists running jobs", ignore_with_warning},
    {"--report-child-jobs-separately", takes::nothing, "Ignored: spawned ranks count for the status",
     ignore_with_warning},
    {"--forward-signals", takes::text("A,B"), "Ignored: USR1, USR2 and ALRM are passed on",
     ignore_with_warning},
    {"--max-restarts", takes::text("N"), "Ignored: --restarts restarts the whole job", ignore_with_warning},
    {"--pset --gpu-support --spawn-timeout", takes::text("VALUE"), "Ignored: Iolaus has nothing like it",
     ignore_with_warning},
};

}  // namespace

OptionGroup open_mpi_runtime_options() {
    return {"From Open MPI: environment and runtime", open_mpi_runtime_rows, "openmpi"};
}

}  // namespace iolaus::options
