// The name server that -nameserver names: ours or Hydra's.
#pragma once

#include "base/worker.hpp"
#include "launcher/service.hpp"
#include "tree/name_messages.hpp"

namespace iolaus {

struct NameServerAddress {
    std::string host;
    std::uint16_t port = 0;

    /// Reads HOST, HOST:PORT or [IPV6]:PORT. Throws Error.
    static NameServerAddress parse(const std::string& text);
};

class RemoteNames {
public:
    using OnReply = std::function<void(const std::optional<std::string>&)>;

    RemoteNames(LauncherCore& core, NameServerAddress address)
        : core_(core), address_(std::move(address)), worker_(core.loop()) {}

    /// `done` gets the value of a NameReply. An unreachable server is reported, and fails the request.
    void ask(const NameRequest& request, OnReply done);

private:
    LauncherCore& core_;
    NameServerAddress address_;
    Worker worker_;
};

}  // namespace iolaus
