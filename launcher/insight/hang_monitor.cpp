#include "launcher/insight/hang_monitor.hpp"

#include "launcher/job.hpp"

namespace iolaus::insight {

void HangMonitor::add_job(const Job& job) {
    if (job.plan().settings.hang_timeout) judge_.add_job(job.plan().id, job.hosts());
}

void HangMonitor::job_ended(const Job& job) {
    judge_.remove_job(job.plan().id);
    ask_if_hang_suspected();
}

void HangMonitor::host_lost(HostId host) {
    judge_.host_lost(host);
    ask_if_hang_suspected();
}

void HangMonitor::receive(const Job& job, const Envelope& envelope) {
    if (envelope.topic != Topic::hang) return;
    const auto message = envelope.open<HangMessage>();
    if (const auto* change = std::get_if<ProgressChanged>(&message)) {
        judge_.progress_changed(job.plan().id, envelope.from, change->progress);
    }
    if (const auto* answer = std::get_if<HostPositions>(&message)) {
        if (const auto ranks = judge_.answered(job.plan().id, envelope.from, *answer)) {
            gather_stacks_([this, hang = explain_hang(*ranks, core_.hosts(), command_)](
                               const std::string& stacks) { end_hung_job(hang, stacks); });
        }
    }
    ask_if_hang_suspected();
}

void HangMonitor::ask_if_hang_suspected() {
    const std::optional<AskPositions> request = judge_.next_request();
    if (!request) return;
    for (const auto& [id, job] : core_.jobs()) job->send(HangMessage(*request));
}

void HangMonitor::end_hung_job(const std::vector<HangExplanation>& hang, const std::string& stacks) {
    // It may have ended, or been stopped for another cause, while the stacks were gathered.
    const auto found = hang.empty() ? core_.jobs().end() : core_.jobs().find(hang.front().job);
    if (found == core_.jobs().end()) return;
    Job& job = *found->second;
    if (job.stage() >= Job::Stage::reaped || job.ending() == Ending::stopped) return;

    std::string text =
        fmt::format("the job has hung: no rank has communicated or worked for {:g} s (--hang-timeout)",
                    std::chrono::duration<double>(*job.plan().settings.hang_timeout).count());
    for (const HangExplanation& world : hang) {
        for (const std::string& line : world.positions) text += "\n  " + line;
        text += "\n" + world.cause;
    }
    explanations_.insert(explanations_.end(), hang.begin(), hang.end());
    job.fail(Error(text, exit_status::time_limit));
    core_.write_stderr("mpiexec: stacks of the hung job:\n" + stacks);
}

}  // namespace iolaus::insight
