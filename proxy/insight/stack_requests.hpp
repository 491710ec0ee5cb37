// Answers mpiexec's requests for the stacks of all ranks on this host.
#pragma once

#include "base/worker.hpp"
#include "proxy/service.hpp"
#include "tree/insight_messages.hpp"

namespace iolaus::insight {

class StackRequests {
public:
    /// `tracer` runs all that uses ptrace, since a thread can have only one tracer.
    StackRequests(ProxyCore& core, Worker& tracer) : core_(core), tracer_(tracer) {}

    /// Requests that arrive during a snapshot share it.
    void ask(std::uint32_t request);

private:
    void send_stacks(const StackGroups& groups);

    ProxyCore& core_;
    Worker& tracer_;
    std::vector<std::uint32_t> requests_;
};

}  // namespace iolaus::insight
