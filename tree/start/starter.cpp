// Chooses, for each child, one of the ways to start it.
#include "tree/start/starter.hpp"

#include <map>

#include "base/error.hpp"
#include "tree/start/login.hpp"

namespace iolaus {
namespace start {
namespace {

class TreeStarter final : public ProxyStarter {
public:
    explicit TreeStarter(const StarterContext& context) : site_(context) {}

    void start(const std::vector<Subtree>& children) override {
        for (const Subtree& child : children) {
            if (site_.settings.kind == StarterKind::fork || child.hosts.front().is_local) {
                fork(child.top);
            } else {
                logins_.erase(child.top);
                logins_.try_emplace(child.top, site_, child.top, child.hosts.front());
            }
        }
    }

    void abandon(HostId child) override {
        if (Helper* helper = helper_of(child)) helper->dismiss();
        logins_.erase(child);
        site_.reports.withdraw(child);
    }

    std::string last_words(HostId child) override {
        Helper* helper = helper_of(child);
        return helper != nullptr ? helper->last_words() : "";
    }

    void finish(Callback done) override {
        logins_.clear();
        site_.reports.withdraw_all();
        site_.helpers.finish(std::move(done));
    }

private:
    void fork(HostId child) {
        if (site_.settings.kind != StarterKind::fork && !site_.is_root()) {
            site_.reports.refer_to_root(child, "it is the launch host");
            return;
        }
        try {
            forked_[child] = &fork_proxy(site_, child);
        } catch (const Error& error) {
            site_.reports.failed(child, error.what());
        }
    }

    Helper* helper_of(HostId child) const {
        if (const auto login = logins_.find(child); login != logins_.end()) return login->second.helper();
        const auto forked = forked_.find(child);
        return forked != forked_.end() ? forked->second : nullptr;
    }

    Site site_;
    std::map<HostId, Helper*> forked_;
    std::map<HostId, Login> logins_;
};

}  // namespace
}  // namespace start

std::unique_ptr<ProxyStarter> make_starter(const StarterContext& context) {
    return std::make_unique<start::TreeStarter>(context);
}

}  // namespace iolaus
