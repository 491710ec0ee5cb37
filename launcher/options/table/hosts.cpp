// Which hosts take part, and how proxies get there.
#include <sys/stat.h>

#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launcher/options/builder.hpp"
#include "launcher/options/table.hpp"

namespace iolaus::options {
namespace {

/// Hydra's users give a list here, and Intel's a file.
void set_machines(OptionsBuilder& builder, const Value& value) {
    struct stat status {};
    const bool has_content =
        stat(value.text.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
    const bool is_intels = builder.hosts.rules.all_hosts_have_cores;
    builder.hosts.file_is_exact = is_intels;
    const bool is_file = is_intels || has_content || value.text.find('/') != std::string::npos;
    (is_file ? builder.hosts.file : builder.hosts.list) = value.text;
}

const std::string& checked_host_list(OptionsBuilder& builder, const Value& value) {
    if (value.text.empty()) builder.warn("the host list is empty, and is ignored");
    return value.text;
}

void add_block_hosts(OptionsBuilder& builder, const Value& value) {
    std::string& hosts = builder.block().hosts;
    if (std::exchange(builder.source_of_block_hosts, builder.given->source) < builder.given->source)
        hosts.clear();
    if (!checked_host_list(builder, value).empty()) hosts += (hosts.empty() ? "" : ",") + value.text;
}

void set_host_order(OptionsBuilder& builder, const Value& value) {
    const bool ascends = value.text == "ascending" || value.text == "up";
    builder.hosts.order = ascends ? HostOrder::ascending : HostOrder::descending;
}

void set_universe(OptionsBuilder& builder, const Value& value) {
    builder.hosts.universe = !value.is_word           ? UniverseKind::fixed
                             : value.text == "system" ? UniverseKind::system
                                                      : UniverseKind::infinite;
    builder.hosts.universe_size = value.count();
}

void set_extra_arguments(OptionsBuilder& builder, const Value& value) {
    const auto words = split_words(value.text);
    builder.settings.starter.extra_arguments.assign(words.begin(), words.end());
}

/// A launcher that the user names overrides the remote shell of an MCA parameter.
void set_launcher(OptionsBuilder& builder, const Value& value) {
    builder.hosts.launcher = value.text;
    const bool is_shell = value.text == "ssh" || value.text == "rsh";
    if (builder.given->source < OptionSource::variable || is_shell || !builder.hosts.program_is_remote_shell)
        return;
    builder.hosts.program_is_remote_shell = false;
    builder.settings.starter.program.clear();
    builder.agent_arguments.clear();
}

void set_host_timeout(OptionsBuilder& builder, const Value& value) {
    if (value.time.count() == 0) fail("expected more than 0 seconds");
    builder.settings.host_timeout = value.time;
}

constexpr ValueRule host_list = takes::or_empty(takes::text("A:N,B:N"));

constexpr Option host_rows[] = {
    {"-f -hostfile -machinefile",
     takes::file,
     "Take hosts and their slots from FILE",
     [](OptionsBuilder& b, const Value& v) { b.hosts.file = v.text; },
     {.variables = "HYDRA_HOST_FILE", .decides = decides::hosts, .common = true}},
    {"-hosts -hostlist -machines -machinelist -hosts-group",
     host_list,
     "Use these hosts, with N slots each",
     [](OptionsBuilder& b, const Value& v) { b.hosts.list = checked_host_list(b, v); },
     {.decides = decides::hosts, .common = true}},
    {"-host -H",
     host_list,
     "As -hosts; with several, each is for its block",
     add_block_hosts,
     {.per_block = true, .repeatable = true}},
    {"-machine",
     takes::text("LIST|FILE"),
     "As -hosts; as -f where it names a file",
     set_machines,
     {.decides = decides::hosts}},
    {"-ppn -perhost -grr",
     takes::integer(1, most_per_host),
     "Give every host N slots",
     [](OptionsBuilder& b, const Value& v) { b.hosts.ranks_per_host = v.count(); },
     {.decides = decides::ranks_per_host, .common = true}},
    {"-rankmap", takes::text("MAP"), "The index of each rank's host, such as 2,0,0,1",
     [](OptionsBuilder& b, const Value& v) { b.hosts.rank_map = v.text; }},
    {"-order-nodes", takes::choice("ORDER", "ascending descending up down"),
     "Sort hosts by slots: ascending or descending", set_host_order},
    {"-skip-launch-node -nolocal", takes::nothing, "Run no rank on this host",
     [](OptionsBuilder& b, const Value&) { b.hosts.skip_launch_host = true; }},
    {"-usize", takes::integer(1, INT32_MAX, "infinite system"), "MPI_UNIVERSE_SIZE: N, SYSTEM or INFINITE",
     set_universe},
    {"-rmk",
     takes::text("NAME", "user slurm ll lsf sge pbs cobalt"),
     "The resource manager to take hosts from",
     [](OptionsBuilder& b, const Value& v) { b.hosts.resource_manager = v.text; },
     {.variables = "HYDRA_RMK"}},
};

constexpr Option starter_rows[] = {
    {"-launcher -bootstrap",
     takes::text("NAME", "ssh rsh fork slurm pbs lsf sge manual"),
     "How to start proxies on other hosts",
     set_launcher,
     {.variables = "HYDRA_LAUNCHER HYDRA_BOOTSTRAP"}},
    {"-launcher-exec -bootstrap-exec",
     takes::file,
     "Run FILE in place of ssh, srun and the like",
     [](OptionsBuilder& b, const Value& v) { b.settings.starter.program = v.text; },
     {.variables = "HYDRA_LAUNCHER_EXEC HYDRA_BOOTSTRAP_EXEC", .decides = decides::starter_program}},
    {"-launcher-exec-args -bootstrap-exec-args",
     takes::or_empty(takes::text("WORDS")),
     "More arguments for that program",
     set_extra_arguments,
     {.variables = "HYDRA_LAUNCHER_EXTRA_ARGS"}},
    {"--fanout -branch-count",
     takes::integer(1, most_per_host),
     "Most children of one proxy (32)",
     [](OptionsBuilder& b, const Value& v) { b.settings.fanout = v.count(); },
     {.variables = "IOLAUS_FANOUT"}},
    {"--links",
     takes::choice("HOW", "ssh tcp"),
     "What links the proxies that ssh starts: ssh or tcp",
     [](OptionsBuilder& b, const Value& v) { b.settings.starter.offers_tcp = v.text == "tcp"; },
     {.variables = "IOLAUS_LINKS"}},
    {"--host-timeout",
     takes::seconds,
     "How long a host may be silent (60)",
     set_host_timeout,
     {.variables = "IOLAUS_HOST_TIMEOUT"}},
    {"-enable-x",
     takes::nothing,
     "Have ssh forward X11",
     [](OptionsBuilder& b, const Value&) { b.settings.starter.forward_x11 = true; },
     {.decides = decides::x11}},
    {"-disable-x",
     takes::nothing,
     "Have ssh not forward X11 (the default)",
     [](OptionsBuilder& b, const Value&) { b.settings.starter.forward_x11 = false; },
     {.decides = decides::x11}},
    {"-iface",
     takes::text("NAME"),
     "The network interface to connect through",
     [](OptionsBuilder& b, const Value& v) { b.settings.starter.interface = v.text; },
     {.variables = "HYDRA_IFACE"}},
    {"-localhost", takes::text("NAME"), "The name by which other hosts reach this one",
     [](OptionsBuilder& b, const Value& v) { b.settings.starter.launch_host_address = v.text; }},
    {"-enable-hostname-propagation",
     takes::nothing,
     "Tell MPICH each host's listed name (the default)",
     [](OptionsBuilder& b, const Value& v) { b.settings.propagate_host_names = v.on; },
     {.variables = "HYDRA_HOSTNAME_PROPAGATION", .decides = decides::host_names}},
    {"-disable-hostname-propagation",
     takes::nothing,
     "Let MPICH find each host's name itself",
     [](OptionsBuilder& b, const Value&) { b.settings.propagate_host_names = false; },
     {.decides = decides::host_names}},
    {"-hybrid-hosts", takes::nothing, "Assume that hosts share no paths",
     [](OptionsBuilder& b, const Value&) { b.hosts.hybrid_hosts = true; }},
    {"",
     takes::nothing,
     "",
     [](OptionsBuilder& b, const Value& v) { b.hosts.fork_locally = v.on; },
     {.variables = "HYDRA_LAUNCHER_AUTOFORK"}},
    {"",
     takes::integer(0, 1'000'000),
     "",
     [](OptionsBuilder& b, const Value& v) { b.settings.starter.connect_attempts = std::max(v.count(), 1U); },
     {.variables = "HYDRA_PROXY_RETRY_COUNT"}},
    {"",
     takes::text("LOW:HIGH"),
     "",
     set_port_range,
     {.variables = "MPIR_CVAR_CH3_PORT_RANGE MPIR_PARAM_CH3_PORT_RANGE MPICH_CH3_PORT_RANGE "
                   "MPIR_CVAR_PORTRANGE MPIR_PARAM_PORTRANGE MPICH_PORTRANGE "
                   "MPIR_CVAR_PORT_RANGE MPIR_PARAM_PORT_RANGE MPICH_PORT_RANGE "
                   "MPIEXEC_PORTRANGE MPIEXEC_PORT_RANGE"}},
};

}  // namespace

void set_port_range(OptionsBuilder& builder, const Value& value) {
    const std::string_view text = value.text;
    const std::size_t separator = text.find_first_of(":,-");
    const auto lowest = parse_number<std::uint16_t>(trim(text.substr(0, separator)));
    const auto highest = parse_number<std::uint16_t>(trim(text.substr(separator + 1)));
    if (!lowest || !highest || *highest < *lowest) fail("expected ports LOW:HIGH, up to 65535, not '{}'", text);
    builder.settings.starter.lowest_port = *lowest;
    builder.settings.starter.highest_port = *highest;
}

OptionGroup host_options() {
    return {"Hosts", host_rows};
}

OptionGroup starter_options() {
    return {"Reaching other hosts", starter_rows};
}

}  // namespace iolaus::options
