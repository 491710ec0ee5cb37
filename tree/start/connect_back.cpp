// The commands are described in connect_back_server.hpp.
#include "tree/start/connect_back.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "tree/start/connect.hpp"

namespace iolaus::start {
namespace {

template <typename Number>
Number required_number(std::string_view text) {
    const auto number = parse_number<Number>(text);
    if (!number) fail("'{}' is not a valid number", text);
    return *number;
}

/// Pairs of a name and a value. Unknown names are left for the version greeting to explain.
class ConnectOptions {
public:
    explicit ConnectOptions(const std::vector<std::string>& arguments) : arguments_(arguments) {
        if (arguments.size() % 2 != 0) fail("{} needs a value", arguments.back());
    }

    std::optional<std::string> get(std::string_view name) const {
        for (std::size_t i = 0; i < arguments_.size(); i += 2) {
            if (arguments_[i] == name) return arguments_[i + 1];
        }
        return std::nullopt;
    }

private:
    const std::vector<std::string>& arguments_;
};

/// Takes it out of the environment, which ranks inherit.
std::string take_secret(const Environment& environment, const std::optional<std::string>& file) {
    if (const auto secret = environment.get(secret_variable)) {
        unsetenv(secret_variable);  // NOLINT(concurrency-mt-unsafe): there is one thread so far
        return std::string(trim(*secret));
    }
    if (!file) fail("{} did not reach this host", secret_variable);
    const auto text = read_file(*file);
    if (!text) fail_errno("{} is not set, and {} cannot be read", secret_variable, *file);
    return std::string(trim(*text));
}

/// Scripts that run one rank a node tell the nodes apart by this variable.
void renumber_slurm_node(const std::string& taken_id) {
    const auto taken = parse_number<std::uint32_t>(taken_id);
    const auto own =
        parse_number<std::uint32_t>(Environment::of_this_process().get("SLURM_NODEID").value_or(""));
    if (!taken || !own || *own < *taken) return;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread so far
    if (setenv("SLURM_NODEID", std::to_string(*own + 1).c_str(), 1) != 0) fail_errno("cannot set SLURM_NODEID");
}

ConnectRequest connect_to_root(const ConnectOptions& options) {
    const Environment environment = Environment::of_this_process();
    const auto id = options.get("--id");
    // Twice the root's own limit, so that it is the root that names a slow host.
    const auto seconds =
        2 * std::int64_t{required_number<std::uint32_t>(options.get("--timeout").value_or("60"))};
    return {.endpoint = Endpoint::parse(options.get("--call").value_or("")),
            .credentials = {.secret = take_secret(environment, options.get("--secret-file"))},
            .identity = id ? "id " + *id
                           : fmt::format("node {} {}", environment.get("SLURMD_NODENAME").value_or(""),
                                         this_host_name()),
            .timeout = std::chrono::seconds(seconds),
            .attempts = std::max(1U, required_number<std::uint32_t>(options.get("--attempts").value_or("10")))};
}

/// Returns the endpoint.
std::string handle_listen(const std::vector<std::string_view>& command, ListenInfo& listen_info) {
    Listener listener = listen_for_proxies(required_number<std::uint16_t>(command[1]),
                                           required_number<std::uint16_t>(command[2]),
                                           std::string(command.size() > 3 ? command[3] : ""));
    listen_info.listener = std::move(listener.socket);
    return listener.endpoint.text();
}

Channel handle_go(const std::vector<std::string_view>& command, ConnectRequest request,
                  const LineSocket& root) {
    request.identity = fmt::format("id {}", command[1]);
    request.credentials.listener = required_number<HostId>(command[2]);
    request.endpoint = Endpoint::parse(command[3]);
    request.abort_on_close = root.fd();
    request.timeout /= 4;  // in time to tell the root what went wrong
    return connect_to_listener(request).into_channel();
}

Channel handle_commands(LineSocket& root, const ConnectRequest& request, ListenInfo& listen_info) {
    while (const auto line = await_line(root, request.timeout)) {
        const auto command = split_words(*line);
        if (*line == "stay") return root.into_channel();
        if (command.size() >= 3 && command[0] == "listen") {
            root.send("at " + handle_listen(command, listen_info));
        } else if (command.size() == 4 && command[0] == "go") {
            Channel parent = handle_go(command, request, root);
            root.send("joined");
            return parent;
        } else {
            fail("{}", split_first_word(*line).second);
        }
    }
    fail("the job ended before this proxy joined it");
}

}  // namespace

ParentConnection connect_back(const std::vector<std::string>& arguments) {
    const ConnectOptions options(arguments);
    if (const auto taken = options.get("--skip-node-id")) renumber_slurm_node(*taken);
    const ConnectRequest request = connect_to_root(options);
    LineSocket root = connect_to_listener(request);
    auto listen_info = std::make_shared<ListenInfo>();
    listen_info->secret = request.credentials.secret;
    try {
        return {.parent = handle_commands(root, request, *listen_info), .listen_info = listen_info};
    } catch (const Error& error) {
        root.send(fmt::format("failed {}", error.what()));
        throw;
    }
}

}  // namespace iolaus::start
