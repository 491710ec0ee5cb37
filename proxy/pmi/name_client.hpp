// Published names, which live in mpiexec or, with -nameserver, beyond it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "proxy/service.hpp"
#include "tree/name_messages.hpp"

namespace iolaus {

/// PMI and PMIx each have one. Callbacks come from the loop.
class NameClient {
public:
    explicit NameClient(ProxyCore& core) : core_(core) {}

    /// Fails if the name is taken. With `read_once`, the first lookup removes it.
    void publish(const std::string& name, const std::string& value, bool read_once,
                 std::function<void(bool succeeded)> done);
    /// Waits for up to `timeout` for the name to appear.
    void lookup(const std::string& name, Duration timeout,
                std::function<void(std::optional<std::string>)> done);
    void unpublish(const std::string& name, std::function<void(bool succeeded)> done);

    /// The owner passes on every envelope that it is offered.
    void receive(const Envelope& envelope);

private:
    using OnReply = std::function<void(std::optional<std::string>)>;

    void ask(NameRequest request, OnReply done);

    ProxyCore& core_;
    std::map<std::uint64_t, OnReply> waiting_;  ///< by request id
};

}  // namespace iolaus
