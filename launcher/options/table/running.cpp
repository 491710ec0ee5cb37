// What happens while the job runs: its streams, its limits and its reports.
#include "launcher/options/builder.hpp"
#include "launcher/options/table.hpp"

namespace iolaus::options {
namespace {

void set_stdin_ranks(OptionsBuilder& builder, const Value& value) {
    builder.settings.stdin_ranks = value.text == "all" ? RangeSet::counting(0, most_ranks)
                                                       : RangeSet::parse(value.text).value_or(RangeSet());
    builder.settings.stdin_rank_is_chosen = builder.settings.stdin_ranks.size() == 1;
}

void set_singleton(OptionsBuilder& builder, const Value& value) {
    builder.singleton_port = static_cast<std::uint16_t>(value.number);
    builder.block().ranks = 1;
}

constexpr Option stream_rows[] = {
    {"--stdin -s",
     {ValueKind::ranks, "RANKS", "all none"},
     "Who reads stdin: ranks, all or none (0)",
     set_stdin_ranks,
     {.variables = "IOLAUS_STDIN"}},
    {"-l -prepend-rank",
     takes::nothing,
     "Put the rank before each line of output",
     [](OptionsBuilder& b, const Value&) { b.settings.output.label = "[%r] "; },
     {.decides = decides::label, .common = true}},
    {"-prepend-pattern",
     takes::or_empty(takes::pattern),
     "Put PATTERN before each line: %r rank, %h host",
     [](OptionsBuilder& b, const Value& v) { b.settings.output.label = v.text; },
     {.decides = decides::label}},
    {"-outfile-pattern -outfile",
     takes::pattern,
     "Write stdout to files on this host",
     [](OptionsBuilder& b, const Value& v) { b.settings.output.file_patterns[0] = v.text; },
     {.decides = decides::stdout_file}},
    {"-errfile-pattern -errfile",
     takes::pattern,
     "Write stderr to files on this host",
     [](OptionsBuilder& b, const Value& v) { b.settings.output.file_patterns[1] = v.text; },
     {.decides = decides::stderr_file}},
    {"--output-dir",
     takes::directory,
     "Each host writes RANK.out and RANK.err in DIR",
     [](OptionsBuilder& b, const Value& v) { b.settings.output.directory = v.text; },
     {.variables = "IOLAUS_OUTPUT_DIR",
      .decides = decides::stdout_file | decides::stderr_file,
      .common = true}},
    {"--unbuffered",
     takes::nothing,
     "Make ranks write each line at once",
     [](OptionsBuilder& b, const Value& v) { b.settings.output.unbuffered = v.on; },
     {.variables = "IOLAUS_UNBUFFERED"}},
    {"-output-from",
     {ValueKind::ranks, "RANKS"},
     "Discard the output of all other ranks",
     [](OptionsBuilder& b, const Value& v) { b.settings.output.only_from = RangeSet::parse(v.text); }},
};

constexpr Option supervision_rows[] = {
    {"--timeout",
     takes::seconds,
     "End the job after this long, with status 124",
     [](OptionsBuilder& b, const Value& v) {
         b.time_limit = v.time.count() > 0 ? std::optional(v.time) : std::nullopt;
     },
     {.variables = "MPIEXEC_TIMEOUT IOLAUS_TIMEOUT", .common = true}},
    {"--hang-timeout",
     takes::seconds,
     "End a job that has hung for this long, and say where",
     [](OptionsBuilder& b, const Value& v) {
         b.settings.hang_timeout = v.time.count() > 0 ? std::optional(v.time) : std::nullopt;
     },
     {.variables = "IOLAUS_HANG_TIMEOUT"}},
    {"--kill-after",
     takes::seconds,
     "Time between SIGTERM and SIGKILL",
     [](OptionsBuilder& b, const Value& v) { b.settings.kill_after = v.time; },
     {.variables = "IOLAUS_KILL_AFTER"}},
    {"--kill-on-bad-exit --abort-on-failure",
     takes::nothing,
     "End the job at any non-zero exit",
     [](OptionsBuilder& b, const Value& v) { b.kill_on_bad_exit = v.on; },
     {.variables = "IOLAUS_KILL_ON_BAD_EXIT", .decides = decides::bad_exit}},
    {"--restarts",
     takes::integer(0, most_attempts - 1),
     "Start a failed job again, up to N times",
     [](OptionsBuilder& b, const Value& v) { b.settings.restarts = v.count(); },
     {.variables = "IOLAUS_RESTARTS"}},
    {"--torch",
     takes::nothing,
     "Set the variables of torchrun",
     [](OptionsBuilder& b, const Value& v) { b.settings.torch = v.on; },
     {.variables = "IOLAUS_TORCH"}},
    {"-disable-auto-cleanup -dac",
     takes::nothing,
     "Let the other ranks go on when one crashes",
     [](OptionsBuilder& b, const Value&) { b.settings.auto_cleanup = false; },
     {.decides = decides::cleanup}},
    {"-enable-auto-cleanup",
     takes::nothing,
     "End the job at a crash or abort (the default)",
     [](OptionsBuilder& b, const Value&) { b.settings.auto_cleanup = true; },
     {.decides = decides::cleanup}},
    {"--report",
     takes::nothing,
     "Say at the end where the time went",
     [](OptionsBuilder& b, const Value& v) { b.report = v.on; },
     {.variables = "IOLAUS_REPORT", .common = true}},
    {"--report-json",
     takes::file,
     "Write that report to FILE as JSON",
     [](OptionsBuilder& b, const Value& v) { b.report_json = v.text; },
     {.variables = "IOLAUS_REPORT_JSON"}},
    {"--report-html",
     takes::file,
     "Write that report as a web page, with a timeline",
     [](OptionsBuilder& b, const Value& v) { b.report_html = v.text; },
     {.variables = "IOLAUS_REPORT_HTML"}},
    {"--stacks --get-stack-traces --report-state-on-timeout",
     takes::nothing,
     "Print stacks at a crash, and when time runs out",
     [](OptionsBuilder& b, const Value& v) { b.stacks = v.on; },
     {.variables = "IOLAUS_STACKS", .common = true}},
    {"-print-all-exitcodes", takes::nothing, "Print every rank's wait status at the end",
     [](OptionsBuilder& b, const Value&) { b.print_exit_codes = true; }},
    {"-profile", takes::nothing, "Print the number of PMI calls at the end",
     [](OptionsBuilder& b, const Value&) { b.settings.count_pmi_calls = true; }},
    {"-pmi-port", takes::nothing, "Serve PMI over TCP, not over a descriptor",
     [](OptionsBuilder& b, const Value&) { b.settings.pmi_port = true; }},
    {"-nameserver", takes::text("HOST[:PORT]"), "Share published names through this server",
     [](OptionsBuilder& b, const Value& v) { b.name_server = v.text; }},
    {"-memory-alloc-kinds", takes::text("KINDS"), "The kinds of memory that MPI is to support",
     [](OptionsBuilder& b, const Value& v) { b.settings.memory_alloc_kinds = v.text; }},
    {"-pmi_args",
     {ValueKind::singleton, "PORT IF KEY PID", "", 1, UINT16_MAX},
     "Serve a singleton; only MPICH passes this",
     set_singleton},
};

}  // namespace

OptionGroup stream_options() {
    return {"Input and output", stream_rows};
}

OptionGroup supervision_options() {
    return {"Supervision and PMI", supervision_rows};
}

}  // namespace iolaus::options
