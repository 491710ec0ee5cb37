// From the first slot to the summary. Signals are handled in task_runner_signals.cpp.
#include "launcher/tasks/task_runner.hpp"

#include <csignal>

namespace iolaus::tasks {
namespace {

/// Limits the reruns of a task that crashes its host, as by using all its memory, so that other hosts survive.
constexpr std::uint32_t most_lost_hosts = 3;
/// What a lost host had sent may still be waiting for our reader.
constexpr Duration wait_for_lost_output = std::chrono::seconds(5);

}  // namespace

TaskRunner::TaskRunner(TaskInputs inputs, const Environment& environment, SignalSet ignored_signals)
    : options_(std::move(inputs.options)),
      tally_(inputs.file.task_count(), inputs.finished.size()),
      pool_(std::move(inputs.host_options), environment, ignored_signals, "tasks " + options_.file, *this,
            /*groups_output=*/true),
      planner_(pool_, std::move(inputs.setup), options_.kill_after),
      queue_(pool_.loop(), std::move(inputs.file), std::move(inputs.finished), [this] { advance(); }),
      log_(pool_.loop(), inputs.log, [this](const std::optional<Error>& error) { log_written(error); }),
      progress_(pool_.manager(), environment, [this] { return tally_.progress(attempts_.size()); }) {
    log_.on_slow = [this] {
        before_saying();
        pool_.manager().say("still waiting for the log " + options_.log + " to be written");
    };
    // This may block, so signals keep their default action until it is done.
    inputs.log->begin_run(
        {.resumes = options_.resumes, .file = options_.file, .start = std::chrono::system_clock::now()});
    signals_.emplace(pool_.loop(), (passed_signals | signal_set(SIGTSTP)) & ~ignored_signals,
                     [this](int number) { on_signal(number, the_launcher); });
}

int TaskRunner::run() {
    pool_.run();
    unblock_signals(stop_requests);
    const bool is_complete = tally_.left() == 0 && !has_failed_;
    if (began_ && !(is_complete && pool_.manager().options().quiet))
        pool_.manager().printer().say(tally_.summary(usage_.value_or(Tally::Run())));
    return is_complete ? 0 : stop_status_.value_or(status_of_failed_tasks);
}

void TaskRunner::pool_ready() {
    began_ = Clock::now();
    slots_ = pool_.leases().all_slots();
    advance();
}

void TaskRunner::advance() {
    const bool has_more = !stop_status_ && !queue_.is_exhausted();
    if (has_more) {
        ask_for_slot();
    } else if (attempts_.empty() && !usage_ && !awaits_lost_output()) {
        usage_ = {
            .seconds = std::chrono::duration<double>(Clock::now() - began_.value_or(Clock::now())).count(),
            .slots = slots_,
            .busy_share = pool_.leases().utilisation(),
            .log = options_.log,
            .resume_command = options_.resume_command};
        progress_.hide();
        log_.flush();
        pool_.close(/*may_save=*/false, /*ends_leftovers=*/was_interrupted_);
    }
    if (!pool_is_gone_ || !usage_) return;
    if (was_asked_to_stop_) log_.bound_wait();
    if (log_.is_idle()) pool_.loop().stop();
}

/// One request at a time keeps the pool's queue short, and lets the tasks' own MPI jobs go first.
void TaskRunner::ask_for_slot() {
    const QueuedTask* next = queue_.peek();
    if (!began_ || request_ != 0 || next == nullptr || log_.is_behind()) return;
    request_ = pool_.leases().request(
        {.command = next->task.command,
         .on_answer = [this](pool::LeaseId lease, const auto& shares) { start_attempt(lease, shares); },
         .on_child_change =
             [this](pool::LeaseId lease, pool::LeaseId child) {
                 if (const auto found = attempts_.find(lease); found != attempts_.end())
                     found->second.child_changed(child);
             }});
}

void TaskRunner::withdraw_request() {
    if (request_ != 0) pool_.leases().release(std::exchange(request_, 0));
}

void TaskRunner::start_attempt(pool::LeaseId lease, const std::vector<pool::Share>& shares) {
    // With no share, the last host is lost, and the pool is failing.
    if (shares.empty() || log_.is_behind()) return withdraw_request();
    request_ = 0;
    QueuedTask queued = queue_.pop();
    JobPlan plan = planner_.plan(queued, lease, shares.front());
    attempts_.try_emplace(lease, pool_, std::move(queued), std::move(plan), options_.timeout,
                          [this, lease] { attempt_ended(lease); });
    progress_.update();
    advance();
}

void TaskRunner::attempt_ended(pool::LeaseId lease) {
    const auto ended = attempts_.extract(lease);
    pool_.leases().release(lease);
    const Attempt& attempt = ended.mapped();
    if (attempt.was_started()) {
        const AttemptRecord& record = attempt.record();
        const auto success = pending_.ended(attempt.job_number(), {attempt.queued(), attempt.host(), record},
                                            attempt.used_streams());
        if (success) log_final(*success);
        if (record.status != 0) judge_failure(record, attempt.queued());
    } else if (attempt.record().was_lost) {
        run_again(attempt.queued());
    } else if (!attempt.record().was_interrupted) {
        handle_refusal(attempt);
    }
    progress_.update();
    advance();
}

void TaskRunner::stream_written(std::uint32_t job_number) {
    if (const auto success = pending_.stream_written(job_number)) log_final(*success);
    if (lost_output_overdue_.active()) advance();
}

void TaskRunner::log_final(const AttemptRecord& record) {
    log_.add(record);
    if (usage_) log_.flush();
    tally_.add(record, /*is_last=*/true);
    if (!usage_) progress_.update();
}

void TaskRunner::judge_failure(const AttemptRecord& record, QueuedTask again) {
    log_.add(record);
    const bool may_run_again =
        record.was_lost ? ++again.lost_hosts < most_lost_hosts : ++again.attempt <= options_.retries;
    // A task whose retry will not come in this run has failed, as far as the user can tell.
    const bool is_last = !may_run_again || stop_status_;
    tally_.add(record, is_last);
    if (!is_last && record.was_lost) {
        const Duration delay = pool_.manager().time_to_fence_lost_host();
        pool_.manager().say(
            fmt::format("the tasks of a lost host run again after {}, when it must have ended them",
                        describe_seconds(std::chrono::duration<double>(delay).count())));
        queue_.push_after(delay, std::move(again));
    } else if (!is_last) {
        run_again(std::move(again));
    } else if (!stop_status_ && options_.max_fails && tally_.failed() >= *options_.max_fails) {
        pool_.manager().say("--max-fails is reached, so no more tasks start");
        stop_starting(status_of_failed_tasks);
    }
}

/// A host that lacks the directory or the shell would refuse every task, and much faster than others run them.
void TaskRunner::handle_refusal(const Attempt& attempt) {
    run_again(attempt.queued());
    const auto& hosts = pool_.leases().scheduler().table().hosts();
    if (!hosts.contains(attempt.host())) return;
    if (hosts.size() > 1) {
        pool_.manager().printer().say(
            fmt::format("{}\nno more tasks run on {}", attempt.record().cause, attempt.record().hosts.front()));
        return pool_.leases().remove_host(attempt.host(), /*may_return=*/false);
    }
    if (!std::exchange(has_failed_, true)) pool_.manager().printer().say_verdict(attempt.record().cause);
    stop_starting(exit_status::refused);
}

void TaskRunner::run_again(QueuedTask task) {
    withdraw_request();
    queue_.push_front(std::move(task));
}

void TaskRunner::hosts_lost(const RangeSet& hosts) {
    for (auto& [lease, attempt] : attempts_) attempt.hosts_lost(hosts);
    pending_.hosts_lost(hosts);
    lost_output_overdue_.start(wait_for_lost_output);
}

bool TaskRunner::awaits_lost_output() const {
    return !stop_status_ && lost_output_overdue_.active() && pending_.has_lost_attempts();
}

void TaskRunner::give_up_lost_output() {
    if (stop_status_) return;  // Nothing runs again, so the end of the pool decides.
    for (const EndedAttempt& lost : pending_.take_lost()) judge_failure(lost.record, lost.queued);
    advance();
}

void TaskRunner::log_written(const std::optional<Error>& error) {
    if (error) {
        before_saying();
        has_failed_ = true;
        pool_.manager().printer().say_verdict(fmt::format(
            "{}\nno more tasks start, and --resume will repeat those that the log lacks", error->what()));
        stop_starting(error->status());
    }
    advance();
}

void TaskRunner::output_lost(const Error& error) {
    if (error.status() != exit_status::of_signal(SIGPIPE)) pool_.manager().printer().say_verdict(error.what());
    has_failed_ = true;
    if (!was_interrupted_) interrupt_all(error, /*kill_at_once=*/false);
}

void TaskRunner::stop_starting(int status) {
    if (!stop_status_ || stop_status_ == status_of_failed_tasks) stop_status_ = status;
    withdraw_request();
}

void TaskRunner::interrupt_all(const Error& cause, bool kill_at_once) {
    has_failed_ = was_interrupted_ = true;
    stop_starting(cause.status());
    for (auto& [lease, attempt] : attempts_) attempt.interrupt(cause, kill_at_once);
    advance();
}

void TaskRunner::pool_gone() {
    pool_is_gone_ = true;
    for (EndedAttempt& attempt : pending_.take_all()) {
        attempt.record.was_interrupted = true;
        log_final(attempt.record);
        stop_starting(attempt.record.status);
    }
    advance();
}

}  // namespace iolaus::tasks
