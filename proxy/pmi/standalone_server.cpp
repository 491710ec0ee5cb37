#include "proxy/pmi/standalone_server.hpp"

#include "base/connection.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "pmi/session.hpp"
#include "proxy/pmi/mpich_segments.hpp"

namespace iolaus {

/// Nothing that it does concerns the rank that started it, which learns the outcome from its exit status.
class StandaloneServer::Client final : public pmi::WorldHost {
public:
    Client(EventLoop& loop, Fd socket, const Callback& on_end)
        : on_end_(on_end),
          world_({.name = "iolaus_" + random_token(8), .size = 1, .local_ranks = {0}}, *this),
          session_(world_, std::nullopt, [this](std::string_view reply) { connection_.send(reply); }),
          connection_(
              loop, std::move(socket), [this](std::string_view input) { session_.receive(input); }, on_end) {}
    ~Client() {
        if (session_.in_use()) remove_mpich_segments(world_.store_name(0));
    }

private:
    std::uint32_t app_of(RankId /*rank*/) override { return 0; }
    std::optional<std::string> provided_value(RankId /*asker*/, const std::string& key) override {
        return key == "PMI_process_mapping" ? std::optional("(vector,(0,1,1))") : std::nullopt;
    }
    void initialised(RankId /*rank*/) override {}
    void finalized(RankId /*rank*/) override {}
    /// The client waits to be ended, and exits when its connection closes.
    void aborted(RankId /*rank*/, int /*code*/, const std::string& /*stderr_tail*/) override {
        connection_.close();
        on_end_();
    }
    void set_in_barrier(RankId /*rank*/, bool /*in_barrier*/) override {}
    void fence(const std::string& /*name*/, const RangeSet& /*members*/, std::string data,
               std::function<void(std::string_view)> done) override {
        done(data);
    }
    void spawn(RankId /*parent*/, SpawnRequest /*request*/,
               std::function<void(const SpawnResult&)> done) override {
        done({.error = "start this program with mpiexec to let it spawn"});
    }
    void publish(const std::string& /*name*/, const std::string& /*port*/, OnResult done) override {
        done(false);
    }
    void unpublish(const std::string& /*name*/, OnResult done) override { done(false); }
    void lookup(const std::string& /*name*/, Finding done) override { done(std::nullopt); }

    Callback on_end_;
    pmi::PmiWorld world_;
    pmi::PmiSession session_;
    Connection connection_;
};

StandaloneServer::StandaloneServer(EventLoop& loop) : loop_(loop) {}

StandaloneServer::~StandaloneServer() = default;

void StandaloneServer::offer(Environment& variables) {
    try {
        if (!listener_) {
            listener_.emplace(loop_, listen_tcp(ListenOn::loopback, 0),
                              [this](Fd socket) { accept(std::move(socket)); });
            address_ = fmt::format("127.0.0.1:{}", port_of(listener_->socket()));
        }
    } catch (const Error& error) {
        return trace("no PMI for programs that ranks start: {}", error.what());
    }
    variables.set("PMI_PORT", address_);
    variables.set("PMI_ID", "0");
}

void StandaloneServer::accept(Fd socket) {
    if (!is_from_this_user(socket)) return;
    const std::uint64_t id = ++last_client_;
    clients_[id] = std::make_unique<Client>(loop_, std::move(socket), [this, id] {
        if (auto ended = clients_.extract(id)) loop_.dispose(std::move(ended.mapped()));
    });
}

}  // namespace iolaus
