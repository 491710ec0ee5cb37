// A job's checks, start, commands and end. What happens to single ranks is in host_job_ranks.cpp.
#include "proxy/host_job.hpp"

#include <csignal>

#include "base/log.hpp"
#include "base/text.hpp"
#include "proxy/job_checks.hpp"
#include "proxy/rank_sessions.hpp"

namespace iolaus {
namespace {

report::Resources resources_of(const rusage& usage) {
    const auto duration_of = [](const timeval& time) {
        return std::chrono::seconds(time.tv_sec) + Duration(time.tv_usec);
    };
    return {.cpu_time = duration_of(usage.ru_utime) + duration_of(usage.ru_stime),
            .max_rss_bytes = static_cast<std::uint64_t>(usage.ru_maxrss) << 10};
}

}  // namespace

HostJob::HostJob(const HostResources& host, JobPlan its_plan)
    : LocalJob{.plan = std::move(its_plan)},
      host_(host),
      output_(host.core, host.output, *this, host.on_change),
      input_(host.core, plan.settings, [this](const InputMessage& message) { send(message); }),
      reporter_([this](JobReport report) { send_rank_report(std::move(report)); }, !plan.settings.auto_cleanup),
      signals_(host.core, host.sentinel, *this, host.on_change),
      starter_(host.core, host.worker, *this, *this),
      check_timer_(host.core.loop(), host.core.settings().host_timeout,
                   [this] {
                       report_checked(Error("checking the program and its directory took more than " +
                                            check_timer_.limit_text()));
                   }),
      exit_overdue_(host.core.loop(), [this] { judge_disconnected(); }),
      finalize_overdue_(host.core.loop(), [this] { judge_unconfirmed(); }) {
    check_timer_.start();
}

void HostJob::check(const ProxyServices& services, std::uint32_t job_mark, std::function<void(bool)> done) {
    trace("checking job {}", plan.id);
    try {
        const std::size_t count = plan.layout.count_on(host_.core.host_id());
        const std::size_t pmi_descriptors = 1;
        const std::size_t wanted =
            count * (pmi_descriptors + output_.descriptors_per_rank()) + input_.descriptors_for(count);
        starter_.use_spare_descriptors(reserve_descriptors(count, wanted, host_.descriptor_limit));
        for (const RankId rank : plan.layout.ranks_on(host_.core.host_id()))
            ranks.push_back({*this, rank, static_cast<std::uint32_t>(ranks.size()), plan.app_of(rank)});
        signals_.set_mark(mark_ = job_mark);
        for (const auto& service : services) {
            if (auto part = service->attach(*this)) parts_.push_back(std::move(part));
        }
    } catch (const Error& refusal) {
        report_checked(refusal);
        return host_.core.loop().defer([done] { done(false); });
    }
    // The task owns the job, which may be released while a file system holds the task up.
    const auto result = std::make_shared<CheckResult>();
    const auto run = [job = shared_from_this(), result] { *result = job->run_checks(); };
    host_.worker.run(run, [job = shared_from_this(), result, done = std::move(done)] {
        if (!result->trace.empty()) job->host_.output.write_trace(result->trace);
        if (!result->error) {
            for (const auto& part : job->parts_) part->checked();
        }
        job->report_checked(result->error);
        done(!result->error);
    });
}

HostJob::CheckResult HostJob::run_checks() {
    CheckResult result;
    const bool collects_trace = host_.core.settings().verbose && !tracing();  // each thread has its own
    if (collects_trace)
        start_tracing(host_.core.host().name, [&](std::string_view line) { result.trace += line; });
    try {
        check_apps(*this, host_.core.host(), host_.login, host_.core.settings().starter.kind);
        check_output_directory(plan.settings.output);
        output_.open_own_files();
        for (const auto& part : parts_) part->check();
    } catch (const Error& refusal) {
        result.error = refusal;
    } catch (const std::exception& failure) {
        result.error.emplace(failure.what());
    }
    if (collects_trace) stop_tracing();
    return result;
}

void HostJob::report_checked(const std::optional<Error>& error) {
    check_timer_.stop();
    report::Checked checked;
    if (error) checked.problem = {error->status(), error->what()};
    send(JobReport(checked));
}

void HostJob::starting_finished(const std::optional<Error>& error) {
    report::Started started;
    if (error) {
        started.problem = {error->status(), error->what()};
    } else {
        for (const auto& part : parts_) part->started();
        for (const LocalRank& rank : ranks) started.pids.push_back(rank.pid);
    }
    send(JobReport(started));
    if (error) abandon_unstarted();
    host_.on_change();
}

void HostJob::receive(const Envelope& envelope) {
    if (envelope.topic == Topic::input) return input_.receive(envelope);
    for (const auto& part : parts_) part->receive(envelope);
}

void HostJob::handle(const JobCommand& command) {
    note_started_ranks();
    std::visit(Overloaded{
                   [this](const command::Start& /*start*/) {
                       host_.sentinel.choose_sessions(wants_rank_sessions(*this, host_.login));
                       starter_.start();
                   },
                   [this](const command::AnswerSpawn& answer) {
                       if (const auto waiting = spawns_.extract(answer.request))
                           waiting.mapped()(answer.result);
                   },
                   [this](const command::PassSignal& signal) { pass_signal(signal); },
                   [this](const command::ReportDeaths& /*ask*/) { owes_deaths_report_ = true; },
                   [this](const command::NotifyRankFailed& failed) {
                       for (const auto& part : parts_) part->peer_died(failed.rank);
                   },
                   [this](const command::Stop& stop) {
                       if (signals_.ending() != Ending::stopped) processes_are_gone_ = false;
                       abandon_unstarted();
                       signals_.stop(stop.kill_at_once);
                   },
                   [](const auto& /*for_the_proxy*/) {},
               },
               command);
    host_.on_change();
}

void HostJob::pass_signal(const command::PassSignal& signal) {
    const Ending before = signals_.ending();
    signals_.pass(signal.number, signal.delay);
    if (signal.number == SIGTSTP || signal.number == SIGCONT) starter_.hold(signal.number == SIGTSTP);
    if (signals_.ending() == before) return;
    processes_are_gone_ = false;
    abandon_unstarted();
    kill_aborting_ranks();
}

void HostJob::spawn(const SpawnRequest& request, std::function<void(const SpawnResult&)> done) {
    output_.keep_lines_whole();  // even a lone rank's lines can now be mixed with others
    spawns_[++spawn_count_] = std::move(done);
    send(JobReport(report::SpawnWanted{spawn_count_, request}));
}

void HostJob::advance() {
    if (owes_deaths_report_ && !has_dying_ranks()) {
        owes_deaths_report_ = false;
        send(JobReport(report::DeathsReported{}));
    }
    if (!is_reaped_ && !starter_.is_busy() && reporter_.ranks_ended() == ranks.size()) {
        is_reaped_ = true;
        for (const auto& part : parts_) part->reaped();
        report::Reaped reaped;
        for (const LocalRank& rank : ranks) {
            reaped.wait_statuses.push_back(rank.exit->wait_status);
            reaped.used.add(resources_of(rank.exit->usage));
        }
        send(JobReport(reaped));
    }
    if (!processes_are_gone_) {
        const bool was_told_to_end = signals_.ending() != Ending::none;
        processes_are_gone_ = was_told_to_end ? signals_.all_gone() : is_reaped_;
        if (processes_are_gone_ && was_told_to_end) output_.close_when_empty();
    }
    if (!processes_are_gone_ || !output_.streams_closed() || is_drained()) return;
    // A rank that outlasts SIGKILL is no longer waited for. A warning has named it.
    for (LocalRank& rank : ranks) {
        if (!rank.running()) continue;
        host_.core.children().forget(rank.pid);
        rank_exited(rank, {.wait_status = SIGKILL});
    }
    if (!is_reaped_) return;
    drained_at_ = signals_.ending();
    send(JobReport(report::Drained{*drained_at_, output_.used_streams()}));
}

void HostJob::end() {
    for (const auto& part : parts_) part->ended();
}

}  // namespace iolaus
