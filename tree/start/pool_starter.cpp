#include "tree/start/pool_starter.hpp"

#include "base/error.hpp"
#include "tree/pool/socket.hpp"
#include "tree/start/event_queue.hpp"

namespace iolaus::start {
namespace {

class PoolStarter final : public ProxyStarter {
public:
    explicit PoolStarter(const StarterContext& context)
        : loop_(context.loop), lease_(context.settings.starter.pool.value()), reports_(loop_, context.events) {}

    void start(const std::vector<Subtree>& children) override {
        for (const Subtree& child : children) {
            try {
                ask(child.top, child.hosts.front().name);
            } catch (const Error& error) {
                reports_.failed(child.top, error.what());
            }
        }
    }

    void abandon(HostId child) override {
        unanswered_.erase(child);
        reports_.withdraw(child);
    }

    std::string stderr_tail(HostId /*child*/) override { return ""; }

    void finish(Callback done) override {
        unanswered_.clear();
        reports_.withdraw_all();
        loop_.defer(std::move(done));
    }

private:
    struct Unanswered {
        Fd socket;
        std::string input;
        std::optional<Watch> readable;
    };

    void ask(HostId child, const std::string& name) {
        Fd socket = pool::connect_to_pool(lease_.token);
        if (const int error = write_all(socket.get(), pool::frame(pool::AskProxy{lease_.id, name})))
            fail("cannot reach the pool: {}", error_text(error));
        set_nonblocking(socket);
        unanswered_.erase(child);
        Unanswered& request = unanswered_[child];
        request.socket = std::move(socket);
        request.readable.emplace(loop_, request.socket.get(), Until::readable, [this, child] { read(child); });
        request.readable->start();
    }

    void read(HostId child) {
        Unanswered& request = unanswered_.at(child);
        const bool is_open = pool::read_more(request.socket, request.input);
        const std::optional<pool::Reply> reply = pool::take_reply(request.input);
        if (!reply && is_open) return;
        if (!reply) {
            reports_.failed(child, "the pool has ended");
        } else if (const auto* refused = std::get_if<pool::Refused>(&*reply)) {
            reports_.failed(child, refused->reason);
        } else {
            Fd output = duplicate(request.socket.get());
            reports_.connected(child, {std::move(request.socket), std::move(output), std::move(request.input)});
        }
        unanswered_.erase(child);
    }

    EventLoop& loop_;
    PoolLease lease_;
    StarterEventQueue reports_;
    std::map<HostId, Unanswered> unanswered_;
};

}  // namespace

std::unique_ptr<ProxyStarter> make_pool_starter(const StarterContext& context) {
    return std::make_unique<PoolStarter>(context);
}

}  // namespace iolaus::start
