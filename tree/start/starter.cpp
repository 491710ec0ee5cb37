// Chooses, for each child, one of the ways to start it.
#include "tree/start/starter.hpp"

#include "base/error.hpp"
#include "tree/start/couriers.hpp"
#include "tree/start/login.hpp"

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
        : site_(context),
          kind_(effective_kind(site_.settings, site_.is_root())),
          listen_info_(context.listen_info) {}

    void start(const std::vector<Subtree>& children) override {
        std::vector<Subtree> remote;
        for (const Subtree& child : children) {
            const bool is_local = child.hosts.front().is_local;
            if (kind_ == StarterKind::fork || (is_local && site_.is_root())) {
                fork(child.top);
            } else if (is_local) {
                site_.reports.refer_to_root(child.top, "it is the launch host");
            } else {
                remote.push_back(child);
            }
        }
        if (!remote.empty()) start_remote(remote);
    }

    void abandon(HostId child) override {
        if (Helper* helper = own_helper_of(child)) helper->dismiss();
        logins_.erase(child);
        for (RollCall& roll : roll_calls_) roll.abandon(child);
        if (reception_) reception_->stop_awaiting(child);
        site_.reports.withdraw(child);
    }

    std::string stderr_tail(HostId child) override {
        Helper* helper = own_helper_of(child);
        for (auto roll = roll_calls_.rbegin(); helper == nullptr && roll != roll_calls_.rend(); ++roll) {
            helper = roll->helper_of(child);
        }
        return helper != nullptr ? helper->stderr_tail() : "";
    }

    void finish(Callback done) override {
        logins_.clear();
        for (RollCall& roll : roll_calls_) roll.cancel();
        reception_.reset();
        site_.reports.withdraw_all();
        site_.helpers.finish(std::move(done));
    }

private:
    void fork(HostId child) {
        try {
            forked_[child] = &fork_proxy(site_, child);
        } catch (const Error& error) {
            site_.reports.failed(child, error.what());
        }
    }

    void start_remote(const std::vector<Subtree>& children) {
        if (listen_info_ && listen_info_->listener) {
            RangeSet tops;
            for (const Subtree& child : children) tops.add(child.top);
            reception_.emplace(site_, *listen_info_, tops);
        } else if (logs_in(kind_)) {
            log_in(children);
        } else if (site_.is_root()) {
            send_for(children);
        } else {
            for (const Subtree& child : children)
                site_.reports.refer_to_root(child.top, "only the root starts it");
        }
    }

    void log_in(const std::vector<Subtree>& children) {
        for (const Subtree& child : children) {
            logins_.erase(child.top);
            logins_.try_emplace(child.top, site_, child.top, child.hosts.front());
        }
    }

    void send_for(const std::vector<Subtree>& children) {
        RollCall* roll = nullptr;
        try {
            roll = &roll_calls_.emplace_back(site_, children);
            switch (kind_) {
            case StarterKind::slurm: return send_by_srun(site_, *roll);
            case StarterKind::pbs: return send_by_pbs(site_, *roll, [this, children] { log_in(children); });
            case StarterKind::lsf: return send_by_blaunch(site_, *roll);
            default: return send_by_hand(site_, *roll);
            }
        } catch (const Error& error) {
            if (roll != nullptr) roll->cancel();
            for (const Subtree& child : children) site_.reports.failed(child.top, error.what());
        }
    }

    /// The helper that serves no other host.
    Helper* own_helper_of(HostId child) const {
        if (const auto login = logins_.find(child); login != logins_.end()) return login->second.helper();
        const auto forked = forked_.find(child);
        return forked != forked_.end() ? forked->second : nullptr;
    }

    Site site_;
    StarterKind kind_;
    std::shared_ptr<ListenInfo> listen_info_;
    std::map<HostId, Helper*> forked_;
    std::map<HostId, Login> logins_;
    std::list<RollCall> roll_calls_;
    std::optional<Reception> reception_;
};

}  // namespace
}  // namespace start

std::unique_ptr<ProxyStarter> make_starter(const StarterContext& context) {
    return std::make_unique<start::TreeStarter>(context);
}

}  // namespace iolaus
