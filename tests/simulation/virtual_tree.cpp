#include "tests/simulation/virtual_tree.hpp"

#include <algorithm>

namespace iolaus::simulation {

VirtualTree::Branch::Branch(VirtualTree& tree, Subtree its_subtree, std::size_t its_window)
    : subtree(std::move(its_subtree)),
      hosts(subtree.ids()),
      link(
          tree.process_, tree.cluster_.scenario.costs,
          [this, &tree](Lane lane, std::string message) { tree.from_child(*this, lane, std::move(message)); },
          [this, &tree] { tree.lose(*this, "its proxy died"); }),
      window(its_window) {}

VirtualTree::VirtualTree(Cluster& cluster, Process& process, TreeEvents& events)
    : cluster_(cluster),
      process_(process),
      events_(events),
      parent_(
          process, cluster.scenario.costs,
          [this](Lane /*lane*/, const std::string& message) { from_parent(message); },
          [this] { leave_parent(); }),
      heartbeat_(process, [this] { setup_ == nullptr ? leave_parent() : beat(); }) {
    heartbeat_.start(LaunchSettings().host_timeout);
}

void VirtualTree::join(const Setup& setup) {
    setup_ = &setup;
    router_.emplace(setup.subtree.top, parent_.writer(),
                    [this](Envelope envelope) { events_.deliver(std::move(envelope)); });
    uplink_.emplace(setup.output_window,
                    [this](std::string chunk) { parent_.writer().send(Lane::out, std::move(chunk)); });
    await_next_beat();
    tell_launcher(report::Joined{setup.was_adopted});
    start_children(setup.subtree.children(setup.settings.fanout));
}

void VirtualTree::start_children(const std::vector<Subtree>& subtrees, bool adopted) {
    if (!growing_) return;
    for (const Subtree& subtree : subtrees) {
        Branch& branch =
            branches_.emplace_back(*this, subtree, window_for(std::max(subtrees.size(), branches_.size() + 1)));
        const Setup setup{setup_->settings, setup_->stdio_config, subtree, branch.window, adopted};
        write_envelope(branch.link.writer(), for_next_hop(LinkMessage(setup), true));
        router_->add_child(subtree.top, branch.hosts, branch.link.writer());
        cluster_.log_in(process_, subtree.top, [this, &branch](bool succeeded) {
            if (!branch.closed) succeeded ? connected(branch) : start_failed(branch);
        });
    }
}

void VirtualTree::connected(Branch& branch) {
    branch.missed_heartbeats = {};
    cluster_.start_proxy(branch.subtree.top, branch.link);
    if (router_->self() != root_host) return;
    const auto is_open = [](const Branch& one) { return one.link.is_connected(); };
    std::size_t& most = cluster_.result.root_connections;
    most = std::max<std::size_t>(most, std::count_if(branches_.begin(), branches_.end(), is_open));
}

void VirtualTree::start_failed(Branch& branch) {
    if (router_->self() == root_host) return lose(branch, "the login failed");
    close(branch);
    adopt({branch.subtree, true, branch.missed_heartbeats});
}

void VirtualTree::adopt(const Adopt& adoption) {
    const RangeSet hosts = adoption.subtree.ids();
    router_->remove_hosts(hosts);
    for (Branch& branch : branches_) branch.hosts.remove(hosts);
    if (router_->self() != root_host) return router_->pass_up(for_next_hop(LinkMessage(adoption)));
    start_children(adoption.subtree.split(adoption.as_leaves ? UINT32_MAX : setup_->settings.fanout),
                   adoption.as_leaves);
    for (Branch& branch : branches_) {
        if (branch.subtree.top == hosts.front()) branch.missed_heartbeats = adoption.missed_heartbeats;
    }
}

void VirtualTree::from_parent(const std::string& message) {
    auto envelope = unpack_envelope(message);
    if (envelope.topic != Topic::link) return router_.value().route_from_parent(std::move(envelope));
    auto received = envelope.open<LinkMessage>();
    if (auto* setup = std::get_if<Setup>(&received)) {
        cluster_.result.setup_bytes = std::max(cluster_.result.setup_bytes, message.size());
        events_.set_up(std::move(*setup));
    } else if (const auto* credit = std::get_if<Credit>(&received)) {
        uplink_->receive({credit->bytes, credit->token});
        events_.advance();
    } else if (const auto* adoption = std::get_if<Adopt>(&received)) {
        adopt(*adoption);
    }
}

void VirtualTree::from_child(Branch& branch, Lane lane, std::string message) {
    if (lane == Lane::out) {
        if (!branch.inflow) {
            branch.inflow.emplace(events_.outlet(lane), branch.window, tokens_, [this, &branch](Grant grant) {
                if (branch.closed) return events_.advance();
                if (grant.credit == 0 && !grant.token) return;
                const Credit credit{Lane::out, grant.credit, grant.token};
                write_envelope(branch.link.writer(), for_next_hop(LinkMessage(credit), true));
            });
        }
        return branch.inflow->receive(std::move(message));
    }
    auto envelope = unpack_envelope(message);
    if (envelope.topic != Topic::link) return router_->route_from_below(std::move(envelope));
    const auto received = envelope.open<LinkMessage>();
    if (const auto* adoption = std::get_if<Adopt>(&received)) adopt(*adoption);
    if (std::holds_alternative<Goodbye>(received)) close(branch);
}

void VirtualTree::lose(Branch& branch, const std::string& reason) {
    if (branch.closed) return;
    const bool we_were_away = self_stall_.explains_loss(process_.now(), setup_->settings.host_timeout);
    tell_launcher(we_were_away ? report::HostLost{router_->self(), branch.hosts, "its proxy was stopped"}
                               : report::HostLost{branch.subtree.top, branch.hosts, reason});
    close(branch);
}

void VirtualTree::close(Branch& branch) {
    branch.closed = true;
    branch.link.close();
    if (branch.inflow) branch.inflow->sever();
    router_->remove_hosts(branch.hosts);
    events_.advance();
}

void VirtualTree::await_next_beat() {
    self_stall_.note_beat(process_.now(), setup_->settings.host_timeout);
    heartbeat_.start(setup_->settings.host_timeout / beats_per_timeout);
}

void VirtualTree::beat() {
    const Envelope heartbeat = for_next_hop(LinkMessage(Heartbeat{}), true);
    await_next_beat();
    for (Branch& branch : branches_) {
        if (branch.closed) continue;
        if (branch.missed_heartbeats.is_too_long(branch.link.heard(), branch.link.is_connected())) {
            lose(branch, "it was silent");
        } else if (branch.link.is_connected()) {
            write_envelope(branch.link.writer(), heartbeat);
        }
    }
    if (router_->self() == root_host || !parent_.is_connected()) return;
    parent_missed_heartbeats_.is_too_long(parent_.heard(), true) ? leave_parent() : router_->pass_up(heartbeat);
}

void VirtualTree::tell_launcher(const Report& report) {
    router_->pass_up({Topic::job, router_->self(), the_launcher, false, wire::encode(report)});
}

void VirtualTree::stop_growing() {
    growing_ = false;
    for (Branch& branch : branches_) {
        if (!branch.closed && !branch.link.is_connected()) close(branch);
    }
}

bool VirtualTree::drained() const {
    return uplink_->all_sent() && std::all_of(branches_.begin(), branches_.end(), [](const Branch& branch) {
               return branch.closed && (!branch.inflow || branch.inflow->empty());
           });
}

void VirtualTree::say_goodbye() {
    parent_.flush();
    router_->pass_up(for_next_hop(LinkMessage(Goodbye{})));
}

void VirtualTree::leave_parent() {
    parent_.close();
    if (router_) router_->remove_parent();
    if (uplink_) uplink_->sever();
    events_.parent_lost();
}

}  // namespace iolaus::simulation
