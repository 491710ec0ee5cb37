#include "launcher/insight/control_server.hpp"

#include "base/error.hpp"

namespace iolaus::insight {

ControlServer::ControlServer(EventLoop& loop, OnRequest on_request)
    : on_request_(std::move(on_request)),
      server_(loop, control::Address::for_launcher(launch_), [this](ClientId client, const std::string& line) {
          serve(line,
                [this, client](const ControlReply& reply) { server_.reply(client, wire::encode(reply)); });
      }) {}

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
