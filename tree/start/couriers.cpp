#include "tree/start/couriers.hpp"

#include "base/text.hpp"

namespace iolaus::start {

Words self_contained_command(RollCall& roll, HostId host) {
    Words words = roll.proxy_command();
    append(words, {"--secret-file", roll.secret_file(), "--id", std::to_string(host)});
    return words;
}

void send_by_blaunch(Site& site, RollCall& roll) {
    const Environment environment = roll.environment();
    for (const auto& [id, host] : roll.hosts()) {
        Words command = blaunch_command(site.settings, host, self_contained_command(roll, id), environment);
        Helper& helper =
            site.helpers.start({.process = {.arguments = std::move(command), .environment = environment},
                                .grace = scheduler_grace});
        helper.on_exit = [&roll, &helper, id = id] { roll.fail_host(id, helper.explain_end()); };
        roll.entrust(id, helper);
    }
}

void send_by_hand(Site& site, RollCall& roll) {
    std::string text;
    for (const auto& [id, host] : roll.hosts()) {
        text += "HYDRA_LAUNCH: " + join(quoted_for_shell(self_contained_command(roll, id)), " ") + "\n";
    }
    site.reports.announce(text + "HYDRA_LAUNCH_END\n");
}

}  // namespace iolaus::start
