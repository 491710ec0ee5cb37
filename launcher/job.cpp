// A job's stages, and what its owner can do to it. The hosts' reports are handled in job_reports.cpp.
#include "launcher/job.hpp"

#include <algorithm>
#include <csignal>

#include "base/log.hpp"
#include "base/signals.hpp"

namespace iolaus {
namespace {

/// Wait this long for further exit reports before deciding the status.
constexpr Duration verdict_delay = std::chrono::milliseconds(500);
/// A host that is slower than this to answer ReportDeaths does not hold up an abort any longer.
constexpr Duration deaths_timeout = std::chrono::seconds(2);

}  // namespace

Job::Job(LauncherCore& core, JobPlan plan, JobOwner& owner, Callback on_end)
    : core_(core),
      plan_(std::move(plan)),
      owner_(owner),
      on_end_(std::move(on_end)),
      hosts_(plan_.layout.hosts()),
      awaited_(hosts_),
      advance_(core.loop(), [this] { advance(); }),
      slow_start_timer_(core.loop(), [this] { name_slow_hosts(); }),
      verdict_timer_(core.loop(), [this] { react(outcome_.decide()); }),
      kill_timer_(core.loop(), [this] {
          stop(/*kill_at_once=*/true);
          fail(Error("--kill-after has passed; sending SIGKILL", exit_status::of_signal(SIGKILL)));
      }) {
    slow_start_timer_.start(
        std::min<Duration>(std::chrono::seconds(5), core.options().settings.host_timeout / 2));
}

void Job::attach(std::unique_ptr<JobPart> part) {
    if (part) parts_.push_back(std::move(part));
}

void Job::check_when_ready() {
    const auto holds_checks = [](const auto& part) { return part->holds_checks(); };
    if (checks_began_ || ending() != Ending::none || std::any_of(parts_.begin(), parts_.end(), holds_checks))
        return;
    checks_began_ = true;
    // The plan is sent as each proxy joins, so hosts run their checks while others are still logging in.
    send(JobCommand(command::Prepare{plan_}));
}

void Job::host_adopted(HostId host) {
    if (checks_began_ && stage_ == Stage::checking && awaited_.contains(host))
        send_to(host, JobCommand(command::Prepare{plan_}));
}

void Job::name_slow_hosts() {
    if (stage_ != Stage::checking || ending() != Ending::none) return;
    RangeSet joining = awaited_;
    joining.remove(core_.live_hosts());
    slow_start_timer_.start(std::chrono::seconds(15));
    if (joining.empty() && !checks_began_) return;  // The part that holds the checks reports its own delays.
    core_.say(fmt::format("still waiting for {} to {}",
                          name_hosts(joining.empty() ? awaited_ : joining, core_.hosts()),
                          joining.empty() ? "check the program and its directory" : "start"));
}

void Job::review_and_start() {
    try {
        if (!refusals_.empty()) throw refusals_.describe(core_.hosts());
        trace("job {}: every host has passed its checks", plan_.id);
        for (const auto& part : parts_) part->review();
    } catch (const Error& refusal) {
        return record(Failure::of(refusal, Failure::Kind::refusal));
    }
    if (core_.options().dry_run) return stop();
    was_approved_ = true;
    stage_ = Stage::starting;
    slow_start_timer_.stop();
    awaited_ = unreaped_ = undrained_ = hosts_;
    ranks_left_ = plan_.size();
    send(JobCommand(command::Start{}));
}

void Job::pass_signal(const command::PassSignal& signal) {
    if (ending() == Ending::stopped || stage_ == Stage::ended) return;
    const bool asks_to_stop = (stop_requests & signal_set(signal.number)) != 0;
    if (!was_approved_) {
        const Error why("stopped by " + signal_name(signal.number), exit_status::of_signal(signal.number));
        return asks_to_stop ? fail(why) : void();
    }
    send(JobCommand(signal), /*urgent=*/true);
    if (!asks_to_stop || ending() == Ending::requested) return;
    undrained_ = hosts_;
    if (plan_.settings.kill_after) kill_timer_.start(signal.delay + *plan_.settings.kill_after);
    react(outcome_.stop_requested());
}

void Job::stop(bool kill_at_once) {
    if (stage_ == Stage::ended || (ending() == Ending::stopped && !kill_at_once)) return;
    if (was_approved_) {
        send(JobCommand(command::Stop{kill_at_once}), /*urgent=*/true);
        if (ending() != Ending::stopped) undrained_ = hosts_;
    }
    outcome_.stopped();
    advance_.start();
}

void Job::fail(const Error& error) {
    if (stage_ != Stage::ended)
        record(Failure::of(error, was_approved_ ? Failure::Kind::fatal : Failure::Kind::refusal));
}

void Job::answer_spawn(HostId host, std::uint32_t request, const SpawnResult& result) {
    send_to(host, JobCommand(command::AnswerSpawn{request, result}));
}

void Job::hosts_gone(const RangeSet& hosts, const std::optional<Error>& cause) {
    if (hosts_.intersection(hosts).empty()) return;
    for (RangeSet* set : {&hosts_, &awaited_, &unreaped_, &undrained_, &awaited_deaths_}) set->remove(hosts);
    cause ? fail(*cause) : stop();
    advance_.start();
}

void Job::react(const JobOutcome::Reaction& reaction) {
    if (reaction.asks_for_deaths) {
        trace("job {}: a rank has aborted; asking for earlier deaths", plan_.id);
        awaited_deaths_ = unreaped_;
        send(JobCommand(command::ReportDeaths{}), /*urgent=*/true);
        verdict_timer_.start(deaths_timeout);
    }
    if (reaction.starts_timer && !verdict_timer_.active()) verdict_timer_.start(verdict_delay);
    if (reaction.failure) record(*reaction.failure);
    advance_.start();
}

void Job::record(const Failure& failure) {
    if (failure.ends_job()) stop();
    owner_.job_failed(*this, failure);
}

void Job::advance() {
    const bool ranks_are_gone = was_approved_ ? unreaped_.empty() : ending() == Ending::stopped;
    if (stage_ < Stage::reaped && ranks_are_gone && !outcome_.is_undecided()) {
        stage_ = Stage::reaped;
        ranks_left_ = 0;
        owner_.job_reaped(*this);
    }
    if (stage_ != Stage::reaped || !undrained_.empty()) return;
    trace("job {} is over", plan_.id);
    stage_ = Stage::ended;
    kill_timer_.stop();
    send(JobCommand(command::Release{}));
    for (const auto& part : parts_) part->ended();
    owner_.job_ended(*this);
    on_end_();
}

}  // namespace iolaus
