// Serves the PMIx server's requests, which need a timer, another host or mpiexec.
#pragma once

#include <map>
#include <memory>

#include "pmi/pmix/protocol.hpp"
#include "proxy/pmi/name_client.hpp"

namespace iolaus::pmix {

/// Null for a rank on another host.
LocalRank* find_local_rank(ProxyCore& core, Process process);

class RequestHandler {
public:
    RequestHandler(ProxyCore& core, std::function<void(Reply)> send_reply,
                   std::function<void(RequestId, FenceData)> send_fence_data,
                   std::function<bool(const Members&)> can_form_group)
        : core_(core),
          send_reply_(std::move(send_reply)),
          send_fence_data_(std::move(send_fence_data)),
          can_form_group_(std::move(can_form_group)),
          names_(core) {}

    void handle(ProxyRequest request);
    void receive(const Envelope& envelope) { names_.receive(envelope); }

private:
    void serve(RequestId id, const Finalize& finalize);
    void serve(RequestId id, const Abort& abort);
    void serve(RequestId id, Gather& gather);
    void serve(RequestId id, const Alarm& alarm);
    void serve(RequestId id, const Publish& publish);
    void serve(RequestId id, const Lookup& lookup);
    void serve(RequestId id, const Unpublish& unpublish);
    void serve(RequestId id, SpawnRequest& spawn);
    void serve(RequestId id, const CheckGroup& check);
    /// Guards callbacks that can come after this is destroyed, since other hosts may still complete a fence.
    template <typename Function>
    auto while_alive(Function function) {
        return [alive = std::weak_ptr(alive_), function](auto&& answer) {
            if (!alive.expired()) function(std::forward<decltype(answer)>(answer));
        };
    }
    void reply(RequestId id, bool succeeded, std::string data = "");
    void mark_in_fence(const Members& members, bool in_fence);

    ProxyCore& core_;
    std::function<void(Reply)> send_reply_;
    std::function<void(RequestId, FenceData)> send_fence_data_;
    std::function<bool(const Members&)> can_form_group_;
    NameClient names_;
    std::map<RequestId, Timer> alarms_;
    std::shared_ptr<bool> alive_ = std::make_shared<bool>(true);
};

}  // namespace iolaus::pmix
