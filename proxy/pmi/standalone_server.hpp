// A PMI port on which every client is a job of one rank.
//
// Open MPI's ranks get its address, in case they start a program of MPICH's family. MPICH 5 refuses to run
// without a PMI server once it sees the variables of PMIx.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "base/acceptor.hpp"
#include "base/environment.hpp"
#include "base/tcp.hpp"

namespace iolaus {

class StandaloneServer {
public:
    explicit StandaloneServer(EventLoop& loop);
    ~StandaloneServer();

    /// Puts its address into a rank's variables. The first call opens the port.
    void offer(Environment& variables);

private:
    class Client;

    void accept(Fd socket);

    EventLoop& loop_;
    std::map<std::uint64_t, std::unique_ptr<Client>> clients_;
    std::uint64_t last_client_ = 0;
    std::optional<Acceptor> listener_;
    std::string address_;
};

}  // namespace iolaus
