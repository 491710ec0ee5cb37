#include "proxy/tree_links.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"

namespace iolaus {

struct TreeLinks::Branch {
    Branch(TreeLinks& links, Subtree its_subtree)
        : subtree(std::move(its_subtree)),
          hosts(subtree.ids()),
          link(
              links.loop_,
              [this, &links](Lane lane, std::string message) {
                  links.from_child(*this, lane, std::move(message));
              },
              [this, &links](const std::string& problem) {
                  links.lose(*this, problem.empty() ? "its proxy died or the connection broke" : problem);
              }) {}

    Subtree subtree;
    RangeSet hosts;  ///< those still below it
    Link link;
    std::size_t window = 0;
    std::array<std::optional<CreditInflow>, lane_count> inflows;
    MissedHeartbeats missed_heartbeats;
    bool may_be_silent = false;
    bool closed = false;
};

TreeLinks::TreeLinks(EventLoop& loop, Children& children, ParentConnection connection, TreeEvents& events)
    : loop_(loop),
      children_(children),
      events_(events),
      listen_info_(std::move(connection.listen_info)),
      parent_(
          loop,
          [this](Lane /*lane*/, std::string message) { from_parent(unpack_envelope(std::move(message))); },
          [this](const std::string& problem) {
              if (setup_ == nullptr && !problem.empty()) fail("cannot work with the parent: {}", problem);
              leave_parent();
          }),
      heartbeat_(loop, [this] { setup_ == nullptr ? leave_parent() : beat(); }) {
    heartbeat_.start(TreeSettings().host_timeout);
    loop.defer([this, channel = std::make_shared<Channel>(std::move(connection.parent))] {
        parent_.connect(std::move(*channel));
        parent_.read_pending();  // if the Setup has come, one write carries our greeting and our answer
    });
}

TreeLinks::~TreeLinks() = default;

void TreeLinks::join(const Setup& setup) {
    setup_ = &setup;
    router_.emplace(setup.subtree.top, parent_.writer(),
                    [this](Envelope envelope) { events_.deliver(std::move(envelope)); });
    for (const Lane lane : output_lanes) {
        uplinks_[static_cast<std::size_t>(lane)].emplace(setup.output_window, [this, lane](std::string chunk) {
            parent_.writer().send(lane, std::move(chunk));
        });
    }
    heartbeat_.stop();
    if (setup.subtree.top != root_host) await_next_beat();
    if (setup.subtree.top != root_host) raise_limits(setup.settings.starter.limits, children_);
    tell_launcher(report::Joined{setup.was_adopted});
    start_children(setup.subtree.children(setup.settings.fanout));
}

void TreeLinks::start_children(const std::vector<Subtree>& subtrees, bool adopted) {
    if (subtrees.empty() || !growing_) return;
    for (const Subtree& subtree : subtrees) {
        Branch& branch = *(branches_[subtree.top] = std::make_unique<Branch>(*this, subtree));
        branch.window = window_for(std::max(subtrees.size(), branches_.size()));
        const Setup setup{setup_->settings, setup_->stdio_config, subtree, branch.window, adopted};
        write_envelope(branch.link.writer(), for_next_hop(LinkMessage(setup), true));
        router_->add_child(subtree.top, branch.hosts, branch.link.writer());
    }
    if (!heartbeat_.active()) await_next_beat();
    try {
        if (!starter_)
            starter_ = make_starter({loop_, children_, setup_->settings, router_->self(), *this, listen_info_});
        starter_->start(subtrees);
    } catch (const Error& error) {
        tell_launcher(report::HostFailed{{error.status(), error.what()}});
    }
}

void TreeLinks::connected(HostId child, Channel channel) {
    const auto found = branches_.find(child);
    if (found == branches_.end() || found->second->closed) return;
    Branch& branch = *found->second;
    trace("{} has connected", branch.subtree.hosts.front().name);
    branch.missed_heartbeats = {};
    branch.link.connect(std::move(channel));
}

void TreeLinks::start_failed(HostId host, const std::string& reason, bool try_from_root) {
    const auto found = branches_.find(host);
    if (found == branches_.end()) {
        if (growing_) tell_launcher(report::HostLost{host, {host}, reason});
    } else if (Branch& branch = *found->second;
               try_from_root && router_->self() != root_host && !branch.closed) {
        trace("leaving {} to the root: {}", branch.subtree.hosts.front().name, reason);
        close(branch);
        adopt({branch.subtree, true, branch.missed_heartbeats});
    } else {
        lose(branch, reason);
    }
}

void TreeLinks::announce(const std::string& text) {
    tell_launcher(report::Notice{text, true});
}

void TreeLinks::warn(const std::string& text) {
    tell_launcher(report::Notice{"warning: " + text});
}

void TreeLinks::adopt(const Adopt& adoption) {
    const RangeSet hosts = adoption.subtree.ids();
    router_->remove_hosts(hosts);
    for (const auto& [id, branch] : branches_) branch->hosts.remove(hosts);
    if (router_->self() != root_host) return router_->pass_up(for_next_hop(LinkMessage(adoption)));
    start_children(adoption.subtree.split(adoption.as_leaves ? UINT32_MAX : setup_->settings.fanout),
                   adoption.as_leaves);
    if (const auto top = branches_.find(hosts.front()); top != branches_.end())
        top->second->missed_heartbeats = adoption.missed_heartbeats;
}

void TreeLinks::from_parent(Envelope envelope) {
    if (envelope.topic != Topic::link)
        return router_ ? router_->route_from_parent(std::move(envelope)) : wire::malformed();
    auto received = envelope.open<LinkMessage>();
    if (auto* setup = std::get_if<Setup>(&received); setup != nullptr && setup_ == nullptr) {
        events_.set_up(std::move(*setup));
    } else if (const auto* credit = std::get_if<Credit>(&received)) {
        uplinks_.at(static_cast<std::size_t>(credit->lane)).value().receive({credit->bytes, credit->token});
        events_.advance();
    } else if (const auto* adoption = std::get_if<Adopt>(&received); adoption != nullptr && router_) {
        adopt(*adoption);
    } else if (std::holds_alternative<Heartbeat>(received) && router_ && router_->self() == root_host) {
        router_->pass_up(std::move(envelope));
    }
}

void TreeLinks::from_child(Branch& branch, Lane lane, std::string message) {
    if (!carries_envelopes(lane)) return inflow_of(branch, lane).receive(std::move(message));
    Envelope envelope = unpack_envelope(std::move(message));
    if (envelope.topic != Topic::link) return router_->route_from_below(std::move(envelope));
    const auto received = envelope.open<LinkMessage>();
    if (const auto* adoption = std::get_if<Adopt>(&received)) adopt(*adoption);
    if (const auto* heartbeat = std::get_if<Heartbeat>(&received))
        branch.may_be_silent = heartbeat->expects_suspension;
    if (const auto* goodbye = std::get_if<Goodbye>(&received)) {
        goodbye->problem.empty() ? close(branch) : lose(branch, "its proxy cannot go on: " + goodbye->problem);
    }
}

CreditInflow& TreeLinks::inflow_of(Branch& branch, Lane lane) {
    const auto index = static_cast<std::size_t>(lane);
    if (branch.inflows[index]) return *branch.inflows[index];
    const auto give = [this, &branch, lane](Grant grant) {
        if (branch.closed) return events_.advance();
        if (grant.credit == 0 && !grant.token) return;
        const Credit credit{lane, grant.credit, grant.token};
        write_envelope(branch.link.writer(), for_next_hop(LinkMessage(credit), true));
    };
    return branch.inflows[index].emplace(events_.outlet(lane), branch.window, tokens_[index], give);
}

void TreeLinks::lose(Branch& branch, std::string reason) {
    if (branch.closed) return;
    const HostId child = branch.subtree.top;
    if (const std::string words = starter_ ? starter_->stderr_tail(child) : "";
        reason.find(words) == std::string::npos) {
        reason += ": " + words;
    }
    const bool we_were_away =
        self_stall_.explains_loss(Clock::now().time_since_epoch(), setup_->settings.host_timeout);
    tell_launcher(we_were_away ? report::HostLost{router_->self(), branch.hosts,
                                                  "its proxy was stopped for too long (--host-timeout)"}
                               : report::HostLost{child, branch.hosts, reason});
    close(branch);
    if (starter_) starter_->abandon(child);
}

void TreeLinks::close(Branch& branch) {
    branch.closed = true;
    branch.link.close();
    for (auto& inflow : branch.inflows) {
        if (inflow) inflow->sever();
    }
    router_->remove_hosts(branch.hosts);
    events_.advance();
}

void TreeLinks::await_next_beat() {
    self_stall_.note_beat(Clock::now().time_since_epoch(), setup_->settings.host_timeout);
    heartbeat_.start(setup_->settings.host_timeout / beats_per_timeout);
}

void TreeLinks::beat() {
    const Duration timeout = setup_->settings.host_timeout;
    const Envelope heartbeat =
        for_next_hop(LinkMessage(Heartbeat{Clock::now() < suspension_expected_until_}), true);
    await_next_beat();
    for (const auto& [id, branch] : branches_) {
        if (branch->closed) continue;
        const bool connected = branch->link.is_connected();
        if (branch->missed_heartbeats.is_too_long(branch->link.heard() || branch->may_be_silent, connected)) {
            lose(*branch,
                 fmt::format("{} {:g} s (--host-timeout)", connected ? "it was silent for" : "no answer in",
                             std::chrono::duration<double>(timeout).count()));
        } else if (connected && branch->link.flushed()) {
            write_envelope(branch->link.writer(), heartbeat);
        }
    }
    // mpiexec is on the root's own host, and may be stopped for any length of time.
    if (router_->self() == root_host || !parent_.is_connected()) return;
    parent_missed_heartbeats_.is_too_long(parent_.heard(), true) ? leave_parent() : router_->pass_up(heartbeat);
}

void TreeLinks::expect_suspension() {
    suspension_expected_until_ = Clock::now() + std::chrono::seconds(5);
    if (router_->self() != root_host) router_->pass_up(for_next_hop(LinkMessage(Heartbeat{true}), true));
}

void TreeLinks::tell_launcher(const TreeReport& report) {
    router_->pass_up({Topic::tree, router_->self(), the_launcher, false, wire::encode(report)});
}

void TreeLinks::stop_growing() {
    growing_ = false;
    for (const auto& [id, branch] : branches_) {
        if (branch->closed || branch->link.is_connected()) continue;
        close(*branch);
        if (starter_) starter_->abandon(id);
    }
}

bool TreeLinks::drained() const {
    for (const auto& [id, branch] : branches_) {
        const auto holds_output = [](const auto& inflow) { return inflow && !inflow->empty(); };
        if (!branch->closed || std::any_of(branch->inflows.begin(), branch->inflows.end(), holds_output))
            return false;
    }
    return std::all_of(uplinks_.begin(), uplinks_.end(),
                       [](const auto& window) { return !window || window->all_sent(); });
}

void TreeLinks::finish_starter(const Callback& done) {
    starter_ ? starter_->finish(done) : done();
}

void TreeLinks::say_goodbye() {
    parent_.on_flushed = [this, said = false]() mutable {
        if (!std::exchange(said, true)) router_->pass_up(for_next_hop(LinkMessage(Goodbye{})));
    };
    parent_.flush();
}

bool TreeLinks::give_up(const std::string& problem) {
    if (!router_) return false;
    parent_.on_flushed = nullptr;
    router_->pass_up(for_next_hop(LinkMessage(Goodbye{problem})));
    parent_.flush();
    return parent_.is_connected() && parent_.flushed();
}

void TreeLinks::leave_parent() {
    parent_.close();
    if (router_) router_->remove_parent();
    for (auto& window : uplinks_) {
        if (window) window->sever();
    }
    events_.parent_lost();
}

}  // namespace iolaus
