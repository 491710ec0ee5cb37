// What mpiexec does about each report from a proxy.
#include <csignal>

#include "base/log.hpp"
#include "launcher/launcher.hpp"

namespace iolaus {

void Launcher::receive(const Envelope& envelope) {
    if (envelope.topic == Topic::job) {
        std::visit([&](const auto& report) { handle(envelope.from, report); }, envelope.open<Report>());
    } else if (envelope.topic == Topic::input && input_) {
        input_->receive(envelope);
    } else {
        for (const auto& service : services_) service->receive(envelope);
    }
}

void Launcher::handle(HostId host, const report::Joined& joined) {
    trace("{} has joined", hosts().at(host).name);
    tracker_.joined(host, joined);
}

void Launcher::handle(HostId host, const report::Checked& checked) {
    tracker_.checked(host, checked);
}

void Launcher::handle(HostId host, const report::Started& started) {
    if (!started.pids.empty() && tracker_.counts(started.job)) {
        for (const auto& service : services_) service->started(plans().at(started.job), host, started.pids);
    }
    tracker_.started(host, started);
}

void Launcher::handle(HostId host, const report::RankEnded& end) {
    if (!tracker_.counts(end.job)) return;
    const JobOutcome::Reaction reaction =
        outcome_.rank_ended(end, hosts().at(host).name, tracker_.ranks_left());
    if (reaction.notify_survivors) send(all_hosts, Command(command::NotifyRankFailed{end.job, end.rank}));
    react(reaction);
    // Our raw terminal kept this Ctrl-C from the script that runs us.
    const bool was_interrupted = end.how == report::RankEnded::How::signalled && end.value == SIGINT;
    if (was_interrupted && input_ && input_->passed_ctrl_c()) kill(0, SIGINT);
}

void Launcher::handle(HostId host, const report::MpiProgress& progress) {
    react(outcome_.progress(host, progress));
}

void Launcher::handle(HostId host, const report::Ended& ended) {
    if (!tracker_.counts(ended.job)) return;
    for (const auto& service : services_) service->ended(plans().at(ended.job), host, ended.wait_statuses);
    tracker_.ended(host, ended);
}

void Launcher::handle(HostId host, const report::SpawnWanted& wanted) {
    try {
        if (finishing_ || stop_requested_) throw Error("the job is being stopped");
        JobPlan plan = planner_.plan_spawned_job(wanted.spawn);
        spawners_[plan.id] = {host, wanted.request};
        submit(std::move(plan));
    } catch (const Error& error) {
        say(fmt::format("a spawn failed: {}", error.what()));
        send(host, Command(command::AnswerSpawn{wanted.request, {.error = error.what()}}));
    }
}

void Launcher::handle(HostId host, const report::Signalled& signalled) {
    // Ctrl-Z for an interactive rank: our terminal is raw, so do what it would have done.
    if (signalled.number == SIGTSTP) {
        if (input_ && input_->terminal_is_raw()) kill(0, SIGTSTP);
    } else {
        on_signal(signalled.number, host);
    }
}

void Launcher::handle(HostId /*host*/, const report::StillWaiting& waiting) {
    delays_.add(waiting);
}

void Launcher::handle(HostId /*host*/, const report::Notice& notice) {
    notice.to_stdout ? write_stdout(notice.text) : say(notice.text);
}

void Launcher::handle(HostId /*host*/, const report::Failed& failed) {
    // Lost output does not stop ranks that are saving their work, and is stated even after another cause.
    if (failed.lost_output && (outcome_.is_stopping() || stop_requested_)) {
        const bool reader_left = failed.problem.status == exit_status::of_signal(SIGPIPE);
        outcome_.record_output_loss(failed.problem.status, reader_left ? "" : failed.problem.text);
    } else {
        fail(Error(failed.problem.text, failed.problem.status));
    }
}

void Launcher::handle(HostId /*host*/, const report::OutputAbandoned& abandoned) {
    outcome_.record_output_loss(
        exit_status::refused,
        fmt::format("{} bytes of output were lost: their reader had stalled", abandoned.bytes));
}

void Launcher::handle(HostId /*host*/, const report::HostLost& lost) {
    const bool had_joined = live_hosts().contains(lost.host);
    const Error why(fmt::format("{} {}: {}", had_joined ? "lost" : "cannot start on",
                                hosts().at(lost.host).name, lost.reason));
    const std::vector<HostId> cut_off = lost.cut_off.intersection(live_hosts()).members();
    if (tracker_.hosts_lost(lost.cut_off, why)) fail(why);
    for (const HostId host : cut_off) {
        for (const auto& service : services_) service->host_lost(host);
    }
}

}  // namespace iolaus
