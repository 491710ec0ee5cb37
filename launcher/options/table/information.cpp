// Options about mpiexec itself.
#include "launcher/options/builder.hpp"
#include "launcher/options/help.hpp"
#include "launcher/options/table.hpp"

namespace iolaus::options {
namespace {

void answer_with_help(OptionsBuilder& builder, const Value& subject) {
    const Option* option = find_option(subject.text);
    builder.answer = option != nullptr ? describe_option(*option) : short_help();
}

constexpr Traits of_answer{.answers = true};

constexpr Option information_rows[] = {
    {"-h --help",
     {ValueKind::subject},
     "Show the common options; after an option, that one",
     answer_with_help,
     of_answer},
    {"--help-all", takes::nothing, "Show every option",
     [](OptionsBuilder& b, const Value&) { b.answer = full_help(); }, of_answer},
    {"--version -info -V", takes::nothing, "Show the version and what is supported",
     [](OptionsBuilder& b, const Value&) { b.answer = build_details(); }, of_answer},
    {"--completions", takes::choice("SHELL", "bash zsh"), "Print the completion script for bash or zsh",
     [](OptionsBuilder& b, const Value& v) {
         b.answer = v.text == "bash" ? bash_completions() : zsh_completions();
     },
     of_answer},
    {"-v -verbose -debug",
     takes::nothing,
     "Trace what mpiexec and its proxies do, on stderr",
     [](OptionsBuilder& b, const Value& v) { b.settings.verbose = v.on; },
     {.variables = "HYDRA_DEBUG"}},
    {"-q --quiet",
     takes::nothing,
     "Print errors, but no warnings or notices",
     [](OptionsBuilder& b, const Value& v) { b.quiet = v.on; },
     {.variables = "IOLAUS_QUIET"}},
    // The dialect is needed to split the command line, so dialect_choice.hpp has read it before this.
    {"--dialect",
     takes::choice("NAME", "hydra openmpi intel pals"),
     "Read the line as hydra, openmpi, intel or pals",
     not_needed,
     {.variables = "IOLAUS_DIALECT", .common = true}},
    {"-demux", takes::text("NAME", "poll select"), "Not needed: there is one event loop", not_needed},
    {"-topolib", takes::text("NAME", "hwloc"), "Not needed: hwloc is always used", not_needed},
};

}  // namespace

OptionGroup information_options() {
    return {"About mpiexec", information_rows};
}

}  // namespace iolaus::options
