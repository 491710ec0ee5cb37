// iolaus-nameserver, which takes the place and the options of hydra_nameserver.
#include <unistd.h>

#include <csignal>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "launcher/nameserver/name_server.hpp"
#include "pmi/name_protocol.hpp"

namespace iolaus {
namespace {

constexpr std::string_view name_server_help = R"(Usage: iolaus-nameserver [-port N] [-local] [-debug]
Shares the names of MPI_Publish_name between jobs started with mpiexec -nameserver HOST[:PORT].

  -port N      listen on this TCP port (HYDRA_NAMESERVER_PORT, else 6392); 0 picks one and prints it
  -local       serve only this host
  -debug       trace each request on stderr (HYDRA_NAMESERVER_DEBUG)
  -demux NAME  accepted, as in Hydra, and has no effect
  -h, --help   show this text
)";

struct NameServerOptions {
    std::uint16_t port = pmi::default_name_server_port;
    ListenOn addresses = ListenOn::all_addresses;
    bool debug = false;
    bool help = false;
};

std::uint16_t parse_listening_port(std::string_view source, std::string_view text) {
    const auto port = parse_number<std::uint16_t>(text);
    if (!port) fail("{} takes a port from 0 to 65535, not '{}'", source, text);
    return *port;
}

NameServerOptions name_server_defaults(const Environment& environment) {
    NameServerOptions options;
    if (const std::string port = environment.get("HYDRA_NAMESERVER_PORT").value_or(""); !port.empty()) {
        options.port = parse_listening_port("HYDRA_NAMESERVER_PORT", port);
    }
    const std::string debug = lower_case(environment.get("HYDRA_NAMESERVER_DEBUG").value_or(""));
    options.debug = debug == "1" || debug == "yes" || debug == "true" || debug == "on";
    return options;
}

NameServerOptions parse_name_server_options(const std::vector<std::string>& arguments) {
    NameServerOptions options = name_server_defaults(Environment::of_this_process());
    for (auto next = arguments.begin(); next != arguments.end();) {
        const std::string& word = *next++;
        const std::size_t equals = word.find('=');
        const std::string name = word.substr(0, equals).substr(word.starts_with("--") ? 1 : 0);
        const auto value = [&] {
            if (equals != word.npos) return word.substr(equals + 1);
            if (next == arguments.end()) fail("{} needs a value", name);
            return *next++;
        };
        if (name == "-port") {
            options.port = parse_listening_port(name, value());
        } else if (name == "-demux") {
            value();
        } else if (name == "-local") {
            options.addresses = ListenOn::loopback;
        } else if (name == "-debug") {
            options.debug = true;
        } else if (name == "-h" || name == "-help") {
            options.help = true;
        } else {
            fail("unknown option '{}'; see iolaus-nameserver --help", word);
        }
    }
    return options;
}

void print_answer(std::string_view text) {
    if (const int error = write_all(STDOUT_FILENO, text)) fail("cannot write to stdout: {}", error_text(error));
}

void run_name_server(const NameServerOptions& options) {
    if (options.help) return print_answer(name_server_help);
    block_signals(signal_set(SIGPIPE));  // keep serving if the reader of the trace exits
    if (options.debug) {
        start_tracing("iolaus-nameserver", [](std::string_view line) { write_all(STDERR_FILENO, line); });
    }
    EventLoop loop;
    NameServer server(loop, options.addresses, options.port);
    trace("listening on port {}", server.port());
    if (options.port == 0) print_answer(fmt::format("{}\n", server.port()));
    loop.run();
}

}  // namespace
}  // namespace iolaus

int main(int argc, char** argv) {
    try {
        iolaus::run_name_server(iolaus::parse_name_server_options({argv + 1, argv + argc}));
        return 0;
    } catch (const std::exception& error) {
        iolaus::write_all(STDERR_FILENO, fmt::format("iolaus-nameserver: {}\n", error.what()));
        return iolaus::exit_status::refused;
    }
}
