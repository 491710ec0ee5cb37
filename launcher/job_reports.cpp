// What a job does about each report from its hosts.
#include "base/log.hpp"
#include "launcher/job.hpp"

namespace iolaus {

void Job::receive(const Envelope& envelope) {
    if (stage_ == Stage::ended || !hosts_.contains(envelope.from)) return;
    if (envelope.topic == Topic::job) {
        std::visit([&](const auto& report) { handle(envelope.from, report); }, envelope.open<JobReport>());
    } else {
        for (const auto& part : parts_) part->receive(envelope);
    }
}

void Job::handle(HostId host, const report::Checked& checked) {
    if (stage_ != Stage::checking || ending() != Ending::none) return;
    if (checked.problem) refusals_.add(host, *checked.problem);
    awaited_.remove({host});
    if (awaited_.empty()) review_and_start();
}

void Job::handle(HostId host, const report::Started& started) {
    if (stage_ != Stage::starting || ending() == Ending::stopped) return;
    if (started.problem)
        return record({Failure::Kind::refusal, started.problem->status, started.problem->text});
    for (const auto& part : parts_) part->started(host, started.pids);
    awaited_.remove({host});
    if (!awaited_.empty()) return;
    trace("job {}: all ranks run", plan_.id);
    stage_ = Stage::running;
    for (const auto& part : parts_) part->all_started();
    owner_.job_started(*this);
}

void Job::handle(HostId host, const report::RankEnded& end) {
    const JobOutcome::Reaction reaction = outcome_.rank_ended(end, core_.hosts().at(host).name, ranks_left_);
    if (reaction.failure && reaction.failure->kind == Failure::Kind::survived) {
        send(JobCommand(command::NotifyRankFailed{end.rank}));
        for (const auto& part : parts_) part->rank_failed(end.rank);
    }
    react(reaction);
}

void Job::handle(HostId host, const report::MpiProgress& progress) {
    react(outcome_.progress(host, progress));
}

void Job::handle(HostId host, const report::SpawnWanted& wanted) {
    owner_.spawn_wanted(*this, host, wanted);
}

void Job::handle(HostId host, const report::DeathsReported& /*answer*/) {
    if (!awaited_deaths_.contains(host)) return;
    awaited_deaths_.remove({host});
    if (awaited_deaths_.empty() && outcome_.awaits_deaths()) react(outcome_.decide());
}

void Job::handle(HostId /*host*/, const report::JobFailed& failed) {
    fail(Error(failed.problem.text, failed.problem.status));
}

void Job::handle(HostId host, const report::Reaped& reaped) {
    if (!unreaped_.contains(host)) return;
    for (const auto& part : parts_) part->reaped(host, reaped.wait_statuses);
    unreaped_.remove({host});
    used_.add(reaped.used);
    ranks_left_ -= std::min(ranks_left_, reaped.wait_statuses.size());
    advance_.start();
}

void Job::handle(HostId host, const report::Drained& drained) {
    if (!counted_streams_of_.contains(host)) used_streams_ += drained.used_streams;
    counted_streams_of_.add(host);
    if (drained.ending < ending()) return;  // it was sent before our last command arrived
    undrained_.remove({host});
    advance_.start();
}

}  // namespace iolaus
