#include "launcher/insight/control_server.hpp"

#include "base/error.hpp"
#include "tree/control/messages.hpp"

namespace iolaus::insight {

ControlServer::ControlServer(LauncherCore& core, OnRequest on_request, control::LaunchId launch)
    : core_(core),
      on_request_(std::move(on_request)),
      launch_(std::move(launch)),
      server_(core.loop(), control::Address::for_launcher(launch_),
              [this](ClientId client, const std::string& line) {
                  serve(line, [this, client](const ControlReply& reply) {
                      server_.reply(client, wire::encode(reply));
                  });
              }) {}

void ControlServer::extend_to_new_hosts() {
    RangeSet hosts = core_.live_hosts();
    hosts.remove(listening_hosts_);
    listening_hosts_.add(hosts);
    core_.send_to_each(hosts, std::nullopt, control::Message(control::Listen{launch_}));
}

void ControlServer::receive(const Envelope& envelope) {
    if (envelope.topic != Topic::control) return;
    const auto request = std::get<control::ForwardedRequest>(envelope.open<control::Message>());
    serve(request.line, [this, host = envelope.from, client = request.client](const ControlReply& reply) {
        if (core_.live_hosts().contains(host))
            core_.send(host, control::Message(control::ForwardedReply{client, wire::encode(reply)}));
    });
}

void ControlServer::serve(std::string_view line, const Respond& respond) {
    constexpr std::string_view version = IOLAUS_VERSION " ";
    try {
        if (!line.starts_with(version))
            fail("it runs under Iolaus {}; use the iolaus command of that version", IOLAUS_VERSION);
        on_request_(line.substr(version.size()), respond);
    } catch (const Error& error) {
        respond(Refusal{error.what()});
    }
}

}  // namespace iolaus::insight
