#include "launcher/job_manager.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "tree/router.hpp"

namespace iolaus {

JobManager::JobManager(LaunchContext& context, const Options& options, TreeOwner& owner)
    : loop_(context.loop),
      options_(options),
      owner_(owner),
      root_(context.root_proxy),
      printer_(root_),
      delays_(*this) {
    root_.on_message = [this](const Envelope& envelope) { receive(envelope); };
    root_.on_gone = [this](const std::string& problem) { root_gone(problem); };
}

void JobManager::set_up(const TreeSettings& settings, const StdioConfig& stdio_config,
                        const Host& launch_host) {
    hosts_ = {launch_host};
    root_.set_up({settings, stdio_config, {root_host, hosts_}});
}

void JobManager::add_hosts(const std::vector<Host>& hosts) {
    if (hosts.size() <= hosts_.size()) return;
    const auto first = static_cast<HostId>(hosts_.size());
    hosts_.insert(hosts_.end(), hosts.begin() + first, hosts.end());
    start_proxies(first, static_cast<HostId>(hosts_.size() - 1));
}

Job& JobManager::submit(JobPlan plan, const std::vector<Host>& hosts, JobOwner& owner) {
    add_hosts(hosts);
    const JobId id = plan.id;
    if (const RangeSet missing = plan.layout.hosts().intersection(unusable_); !missing.empty())
        throw Error(name_hosts(missing, hosts_) + " could not be reached");
    if (tracing())
        trace("job {}: {} on {}", id, counted(plan.size(), "rank"), name_hosts(plan.layout.hosts(), hosts_));

    const auto on_end = [this, id] { loop_.defer([this, id] { remove(id); }); };
    Job& job = *(jobs_[id] = std::make_unique<Job>(*this, std::move(plan), owner, on_end));
    for (const auto& service : services_) job.attach(service->attach(job));
    job.check_when_ready();
    return job;
}

void JobManager::start_proxies(HostId first, HostId last) {
    root_.send(for_next_hop(LinkMessage(Adopt{{first, {hosts_.begin() + first, hosts_.begin() + last + 1}}})));
}

void JobManager::restart_cut_off_hosts() {
    if (!live_.contains(root_host)) return;
    for (const RangeSet::Range& range : cut_off_.ranges()) start_proxies(range.first, range.last);
    unusable_.remove(std::exchange(cut_off_, {}));
}

Duration JobManager::time_to_fence_lost_host() const {
    const LaunchSettings& settings = options_.settings;
    const Duration margin = settings.host_timeout / beats_per_timeout;
    return settings.host_timeout + margin + settings.kill_after.value_or(default_kill_after);
}

void JobManager::remove(JobId id) {
    jobs_.erase(id);
    if (jobs_.empty() && live_.empty()) owner_.tree_gone();
}

void JobManager::bound_waits() {
    send(all_hosts, TreeCommand(command::BoundOutputWait{}), /*urgent=*/true);
    printer_.bound_output_wait();
    root_.expect_progress();
}

void JobManager::shut_down(bool ends_leftovers) {
    send(all_hosts, TreeCommand(command::Shutdown{ends_leftovers}));
}

void JobManager::post(Envelope envelope) {
    envelope.from = the_launcher;
    root_.send(std::move(envelope));
}

void JobManager::say(const std::string& text) {
    if (!options_.quiet) printer_.say(text);
}

void JobManager::receive(const Envelope& envelope) {
    if (envelope.job) {
        if (const auto job = jobs_.find(*envelope.job); job != jobs_.end()) job->second->receive(envelope);
    } else if (envelope.topic == Topic::tree) {
        std::visit([&](const auto& report) { handle(envelope.from, report); }, envelope.open<TreeReport>());
    } else {
        for (const auto& service : services_) service->receive(envelope);
    }
}

void JobManager::handle(HostId host, const report::Joined& joined) {
    trace("{} has joined", hosts_.at(host).name);
    live_.add(host);
    owner_.host_joined(host);
    for (const auto& service : services_) service->host_joined(host);
    if (!joined.was_adopted) return;
    for (const auto& [id, job] : jobs_) job->host_adopted(host);
}

void JobManager::handle(HostId host, const report::Signalled& signalled) {
    owner_.proxy_signalled(host, signalled.number);
}

void JobManager::handle(HostId /*host*/, const report::StillWaiting& waiting) {
    delays_.add(waiting);
}

void JobManager::handle(HostId /*host*/, const report::Notice& notice) {
    notice.to_stdout ? write_stdout(notice.text) : say(notice.text);
}

void JobManager::handle(HostId /*host*/, const report::HostFailed& failed) {
    const Error error(failed.problem.text, failed.problem.status);
    failed.lost_output ? owner_.output_lost(error) : owner_.tree_failed(error);
}

void JobManager::handle(HostId /*host*/, const report::OutputAbandoned& abandoned) {
    owner_.output_lost(
        Error(fmt::format("{} bytes of output were lost: their reader had stalled", abandoned.bytes)));
}

void JobManager::handle(HostId /*host*/, const report::HostLost& lost) {
    const Error why(fmt::format("{} {}: {}", live_.contains(lost.host) ? "lost" : "cannot start on",
                                hosts_.at(lost.host).name, lost.reason));
    const RangeSet had_joined = lost.cut_off.intersection(live_);
    live_.remove(lost.cut_off);
    unusable_.add(lost.cut_off);
    cut_off_.add(lost.cut_off);
    cut_off_.remove({lost.host});
    // Even a host whose jobs have ended may have held some of their output.
    if (!had_joined.empty()) owner_.hosts_lost(had_joined, why);
    RangeSet unreachable = lost.cut_off;
    unreachable.remove(had_joined);
    if (!unreachable.empty()) owner_.hosts_unreachable(unreachable, why);
    for (const auto& [id, job] : jobs_) job->hosts_gone(lost.cut_off, why);
    for (const HostId host : had_joined.members()) {
        for (const auto& service : services_) service->host_lost(host);
    }
}

void JobManager::root_gone(const std::string& problem) {
    const RangeSet all = RangeSet::counting(0, static_cast<std::uint32_t>(hosts_.size()));
    if (!problem.empty()) handle(root_host, report::HostLost{root_host, all, "its proxy " + problem});
    live_ = {};
    unusable_ = all;
    for (const auto& [id, job] : jobs_) job->hosts_gone(all, std::nullopt);
    if (jobs_.empty()) owner_.tree_gone();
}

}  // namespace iolaus
