#include "tests/simulation/virtual_launcher.hpp"

#include "base/text.hpp"
#include "launcher/services.hpp"
#include "tree/link_messages.hpp"
#include "tree/router.hpp"

namespace iolaus::simulation {
namespace {

constexpr Duration verdict_delay = 500ms;

/// 4 KB, like that of a login shell.
Environment make_environment() {
    Environment environment;
    for (int index = 0; index < 64; ++index)
        environment.set(fmt::format("VARIABLE_{:02}", index), std::string(50, 'x'));
    return environment;
}

Options read_options(const std::string& options, const Environment& environment) {
    const std::string line = options + " -noconf -wdir / ./program";
    const std::vector<std::string_view> words = split_words(line);
    return parse_options({words.begin(), words.end()}, environment);
}

}  // namespace

VirtualLauncher::VirtualLauncher(Cluster& cluster, Process& process)
    : cluster_(cluster),
      process_(process),
      environment_(make_environment()),
      options_(read_options(cluster.scenario.options, environment_)),
      planner_(options_, environment_),
      root_(
          process, cluster.scenario.costs,
          [this](Lane /*lane*/, const std::string& message) { receive(unpack_envelope(message)); }, [] {}),
      tracker_(*this, *this),
      outcome_({}),
      debugger_interface_(make_debugger_interface(*this)),
      verdict_timer_(process, [this] { reconsider(); }) {
    JobPlan plan = planner_.plan_first_job();
    cluster.result.ranks = plan.size();
    for (const Host& host : hosts()) cluster.result.host_names.push_back(host.name);
    start_root_proxy();
    if (const Subtree others{1, {hosts().begin() + 1, hosts().end()}}; !others.hosts.empty()) {
        tracker_.expect_hosts(others.ids());
        post(for_next_hop(LinkMessage(Adopt{others})));
    }
    tracker_.submit(std::move(plan));
}

void VirtualLauncher::start_root_proxy() {
    const Costs& costs = cluster_.scenario.costs;
    process_.spend(costs.spawn + costs.proxy);
    cluster_.start_proxy(root_host, root_);
    Process& proxy = cluster_.host(root_host);
    proxy.at_exit(
        [this, &proxy, &costs] { process_.post_at(proxy.now() + costs.latency, [this] { conclude(); }); });
    post(for_next_hop(LinkMessage(Setup{planner_.settings(), {}, {root_host, {hosts().front()}}}), true));
}

void VirtualLauncher::post(Envelope envelope) {
    envelope.from = the_launcher;
    write_envelope(root_.writer(), envelope);
}

void VirtualLauncher::say(const std::string& text) {
    for (const std::string_view line : split(text, '\n')) {
        if (!line.empty()) cluster_.result.messages.emplace_back(line);
    }
}

void VirtualLauncher::receive(const Envelope& envelope) {
    if (envelope.topic == Topic::link) return root_.close();  // Goodbye
    if (envelope.topic != Topic::job) return;  // what there is of a fence that has lost a host
    const HostId host = envelope.from;
    std::visit(
        Overloaded{
            [&](const report::Joined& joined) { tracker_.joined(host, joined); },
            [&](const report::Checked& checked) { tracker_.checked(host, checked); },
            [&](const report::Started& started) {
                if (!started.pids.empty() && tracker_.counts(0))
                    debugger_interface_->started(plans().at(0), host, started.pids);
                tracker_.started(host, started);
            },
            [&](const report::RankEnded& end) {
                if (tracker_.counts(0))
                    react(outcome_.rank_ended(end, hosts().at(host).name, tracker_.ranks_left()));
            },
            [&](const report::MpiProgress& progress) { react(outcome_.progress(host, progress)); },
            [&](const report::Ended& ended) { tracker_.ended(host, ended); },
            [&](const report::Failed& failed) { fail(Error(failed.problem.text, failed.problem.status)); },
            [&](const report::HostLost& lost) { lose(lost); },
            [](const auto& /*other*/) { throw std::logic_error("a report that is not simulated"); },
        },
        envelope.open<Report>());
}

void VirtualLauncher::lose(const report::HostLost& lost) {
    const Error why(fmt::format("{} {}: {}", live_hosts().contains(lost.host) ? "lost" : "cannot start on",
                                hosts().at(lost.host).name, lost.reason));
    if (tracker_.hosts_lost(lost.cut_off, why)) fail(why);
}

void VirtualLauncher::react(const JobOutcome::Reaction& reaction) {
    say(reaction.message);
    if (reaction.reconsider && !verdict_timer_.active()) verdict_timer_.start(verdict_delay);
    if (!reaction.stop) return;
    send(all_hosts, Command(command::Stop{}), true);
    tracker_.close(Error("the job is being stopped"));
    finish();
}

void VirtualLauncher::reconsider() {
    react(outcome_.reconsider());
    finish_if_over();
}

void VirtualLauncher::finish_if_over() {
    if (tracker_.all_over() && !outcome_.has_suspect()) finish();
}

void VirtualLauncher::finish() {
    if (!std::exchange(finishing_, true)) send(all_hosts, Command(command::Finish{}));
}

void VirtualLauncher::conclude() {
    if (cluster_.host(root_host).was_killed()) lose({root_host, live_hosts(), "its proxy was killed"});
    say(outcome_.closing_message());
    cluster_.result.status = outcome_.status();
    cluster_.result.mpiexec_ended = process_.now();
    process_.exit();
}

}  // namespace iolaus::simulation
