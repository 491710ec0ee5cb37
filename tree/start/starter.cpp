// Chooses, for each child, one of the ways to start it.
#include "tree/start/starter.hpp"

#include <utility>

#include "base/error.hpp"
#include "tree/start/batch_starters.hpp"
#include "tree/start/login.hpp"
#include "tree/start/pool_starter.hpp"

namespace iolaus {
namespace start {
namespace {

/// Under PBS, Hydra logs in, so a -launcher-exec other than pbs_tmrsh is meant to replace ssh.
StarterKind effective_kind(const StarterSettings& settings, bool is_root) {
    if (settings.kind != StarterKind::pbs) return settings.kind;
    const bool uses_tm = is_root && (settings.program.empty() || settings.program.ends_with("pbs_tmrsh"));
    return uses_tm ? StarterKind::pbs : StarterKind::ssh;
}

bool logs_in(StarterKind kind) {
    return kind == StarterKind::ssh || kind == StarterKind::rsh || kind == StarterKind::sge;
}

class TreeStarter final : public ProxyStarter {
public:
    explicit TreeStarter(const StarterContext& context)
        : state_(context),
          kind_(effective_kind(state_.settings, state_.is_root())),
          listen_info_(context.listen_info) {}

    void start(const std::vector<Subtree>& children) override {
        std::vector<Subtree> remote;
        for (const Subtree& child : children) {
            const bool is_local = child.hosts.front().is_local;
            if (kind_ == StarterKind::fork || (is_local && state_.is_root())) {
                fork(child.top);
            } else if (is_local) {
                state_.reports.refer_to_root(child.top, "it is the launch host");
            } else {
                remote.push_back(child);
            }
        }
        if (!remote.empty()) start_remote(remote);
    }

    void abandon(HostId child) override {
        if (Helper* helper = own_helper_of(child)) helper->dismiss();
        logins_.erase(child);
        for (ConnectBackServer& server : servers_) server.abandon(child);
        if (child_acceptor_) child_acceptor_->stop_awaiting(child);
        state_.reports.withdraw(child);
    }

    std::string stderr_tail(HostId child) override {
        Helper* helper = own_helper_of(child);
        for (auto server = servers_.rbegin(); helper == nullptr && server != servers_.rend(); ++server) {
            helper = server->helper_of(child);
        }
        return helper != nullptr ? helper->stderr_tail() : "";
    }

    void finish(Callback done) override {
        logins_.clear();
        for (ConnectBackServer& server : servers_) server.cancel();
        child_acceptor_.reset();
        state_.reports.withdraw_all();
        state_.helpers.finish(std::move(done));
    }

private:
    void fork(HostId child) {
        try {
            forked_[child] = &fork_proxy(state_, child);
        } catch (const Error& error) {
            state_.reports.failed(child, error.what());
        }
    }

    void start_remote(const std::vector<Subtree>& children) {
        if (listen_info_ && listen_info_->listener) {
            RangeSet tops;
            for (const Subtree& child : children) tops.add(child.top);
            child_acceptor_.emplace(state_, *listen_info_, tops);
        } else if (logs_in(kind_)) {
            log_in(children);
        } else if (state_.is_root()) {
            start_batch(children);
        } else {
            for (const Subtree& child : children)
                state_.reports.refer_to_root(child.top, "only the root starts it");
        }
    }

    /// Returns null where the links are to stay on the logins' stdio.
    std::shared_ptr<TcpOffers> tcp_offers(std::size_t expected) {
        std::shared_ptr<TcpOffers> offers = tcp_offers_.lock();
        if (offers || !state_.settings.offers_tcp) return offers;
        try {
            tcp_offers_ = offers = std::make_shared<TcpOffers>(state_, expected);
        } catch (const Error& error) {
            warn_of_fallback(state_, error.what());
        }
        return offers;
    }

    void log_in(const std::vector<Subtree>& children) {
        const std::shared_ptr<TcpOffers> tcp = tcp_offers(children.size());
        // No rank starts before the last login ends. With few CPUs, the first ssh's key exchange would delay
        // our forking of the last, so they begin together.
        constexpr std::size_t logins_per_barrier = 32;
        std::optional<Pipe> barrier;
        for (std::size_t index = 0; index < children.size(); ++index) {
            if (index % logins_per_barrier == 0) barrier = try_to_make_pipe();
            const Subtree& child = children[index];
            logins_.erase(child.top);
            logins_.try_emplace(child.top, state_, child.top, child.hosts.front(), tcp,
                                barrier ? &*barrier : nullptr);
        }
    }

    void log_in_outside_pbs(const std::vector<Subtree>& children, const std::string& reason) {
        if (!std::exchange(warned_about_pbs_, true)) {
            state_.reports.warn(reason +
                                ", so ranks on other hosts are started by ssh, and PBS cannot account for "
                                "them; -launcher ssh accepts that");
        }
        log_in(children);
    }

    void start_batch(const std::vector<Subtree>& children) {
        ConnectBackServer* server = nullptr;
        try {
            server = &servers_.emplace_back(state_, children);
            switch (kind_) {
            case StarterKind::slurm: return start_by_srun(state_, *server);
            case StarterKind::pbs:
                return start_by_pbs(state_, *server, [this, children](const std::string& reason) {
                    log_in_outside_pbs(children, reason);
                });
            case StarterKind::lsf: return start_by_blaunch(state_, *server);
            default: return start_by_hand(state_, *server);
            }
        } catch (const Error& error) {
            if (server != nullptr) server->cancel();
            for (const Subtree& child : children) state_.reports.failed(child.top, error.what());
        }
    }

    /// The helper that serves no other host.
    Helper* own_helper_of(HostId child) const {
        if (const auto login = logins_.find(child); login != logins_.end()) return login->second.helper();
        const auto forked = forked_.find(child);
        return forked != forked_.end() ? forked->second : nullptr;
    }

    StarterState state_;
    StarterKind kind_;
    std::shared_ptr<ListenInfo> listen_info_;
    std::map<HostId, Helper*> forked_;
    std::map<HostId, Login> logins_;
    std::weak_ptr<TcpOffers> tcp_offers_;
    std::list<ConnectBackServer> servers_;
    std::optional<ChildAcceptor> child_acceptor_;
    bool warned_about_pbs_ = false;
};

}  // namespace
}  // namespace start

std::unique_ptr<ProxyStarter> make_starter(const StarterContext& context) {
    if (context.settings.starter.pool) return start::make_pool_starter(context);
    return std::make_unique<start::TreeStarter>(context);
}

}  // namespace iolaus
