#include "tree/start/batch_starters.hpp"

#include "base/text.hpp"

namespace iolaus::start {

Words self_contained_command(ConnectBackServer& server, HostId host) {
    Words words = server.proxy_command();
    append(words, {"--secret-file", server.secret_file(), "--id", std::to_string(host)});
    return words;
}

void start_by_blaunch(StarterState& state, ConnectBackServer& server) {
    const Environment environment = server.environment();
    for (const auto& [id, host] : server.hosts()) {
        Words command = blaunch_command(state.settings, host, self_contained_command(server, id), environment);
        Helper& helper =
            state.helpers.start({.process = {.arguments = std::move(command), .environment = environment},
                                 .grace = scheduler_grace});
        helper.on_exit = [&server, &helper, id = id] { server.fail_host(id, helper.explain_end()); };
        server.set_helper(id, helper);
    }
}

void start_by_hand(StarterState& state, ConnectBackServer& server) {
    std::string text;
    for (const auto& [id, host] : server.hosts()) {
        text += "HYDRA_LAUNCH: " + join(quoted_for_shell(self_contained_command(server, id)), " ") + "\n";
    }
    state.reports.announce(text + "HYDRA_LAUNCH_END\n");
}

}  // namespace iolaus::start
