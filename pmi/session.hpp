// The server's side of one PMI-1 or PMI-2 connection. Whatever a client sends, the worst it gets is an error.
#pragma once

#include "pmi/reply.hpp"
#include "pmi/request_reader.hpp"
#include "pmi/world.hpp"

namespace iolaus::pmi {

/// How many of a connection's requests may wait for their replies: one for each of its threads.
constexpr long most_open_requests = 1024;

class PmiSession {
public:
    /// With no `rank`, the client has connected through -pmi-port and must first send its rank.
    PmiSession(PmiWorld& world, std::optional<RankId> rank, Writer writer);
    PmiSession(const PmiSession&) = delete;
    PmiSession& operator=(const PmiSession&) = delete;
    ~PmiSession() { *writer_ = nullptr; }

    /// Sends the first message, which a singleton waits for.
    void greet_singleton();
    /// Returns how many requests these bytes completed.
    std::size_t receive(std::string_view bytes);

    std::optional<RankId> rank() const { return rank_; }
    /// True between init and finalize, when the end of the connection is a failure.
    bool in_use() const { return in_use_; }

    /// Called for each init request, before it is served.
    std::function<void()> on_init;

private:
    void handle(const PmiRequest& request);
    /// Returns true if the request was part of the client's identification, and has been handled.
    bool introduce(const PmiRequest& request);
    bool claim(std::optional<RankId> rank);
    void write(const std::string& command, const Fields& fields);

    PmiWorld& world_;
    std::optional<RankId> rank_;
    std::shared_ptr<Writer> writer_;  ///< shared with every pending reply
    RequestReader reader_;
    bool in_use_ = false;
};

}  // namespace iolaus::pmi
