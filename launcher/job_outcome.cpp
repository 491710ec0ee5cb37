#include "launcher/job_outcome.hpp"

#include <algorithm>

#include "base/signals.hpp"

namespace iolaus {
namespace {

using How = report::RankEnded::How;

std::string describe_end(const report::RankEnded& end, const std::string& host) {
    std::string text = fmt::format("rank {}{} on {} ", end.rank,
                                   end.job == 0 ? "" : fmt::format(" of spawned job {}", end.job), host);
    switch (end.how) {
    case How::exited: text += fmt::format("exited with status {}", end.value); break;
    case How::unfinalized:
        text += fmt::format("exited with status {} without calling MPI_Finalize", end.value);
        break;
    case How::disconnected: text += "ran a program that ended without calling MPI_Finalize"; break;
    case How::signalled: text += "was killed by " + signal_name(end.value); break;
    case How::aborted: text += fmt::format("called MPI_Abort with code {}", end.value); break;
    }
    return end.cause.empty() ? text : fmt::format("{} ({})", text, end.cause);
}

int status_of_end(const report::RankEnded& end) {
    if (end.how == How::signalled) return exit_status::of_signal(end.value);
    const int code = end.value & 0xff;
    const bool may_be_zero = end.how == How::exited || (end.how == How::aborted && end.value == 0);
    return code != 0 || may_be_zero ? code : exit_status::unfinished;
}

std::string name_the_others(std::size_t count) {
    if (count == 0) return "";
    return count == 1 ? "; stopping the other rank" : fmt::format("; stopping the other {} ranks", count);
}

}  // namespace

void JobOutcome::decide(int status) {
    if (status_ == 0) status_ = status;
}

JobOutcome::Reaction JobOutcome::rank_ended(const report::RankEnded& end, const std::string& host,
                                            std::size_t ranks_left) {
    if (stopping_) return {};
    const std::string cause = describe_end(end, host);
    const bool is_first_failure = status_ == 0 && status_of_end(end) != 0;
    decide(status_of_end(end));

    const std::size_t others = ranks_left - std::min<std::size_t>(ranks_left, end.ended_here);
    World& world = worlds_[end.job];
    if (end.mpi_programs < world.earliest_exit.programs) world.earliest_exit = {end.mpi_programs, cause};
    Reaction reaction{.reconsider = !world.programs.empty()};
    if (end.how == How::exited || stop_requested_) {
        if (is_first_failure) unstated_ = cause;
    } else if (end.how != How::aborted && !policy_.auto_cleanup) {
        reaction.message = cause + "; the other ranks go on (-disable-auto-cleanup)";
        reaction.notify_survivors = true;
    } else if (!suspect_.empty()) {
        // This may well follow from the suspect death, which is about to be judged.
    } else if (end.how == How::signalled && end.value > 0 && (stop_requests & signal_set(end.value)) != 0) {
        suspect_ = cause;
        others_beside_suspect_ = others;
        reaction.reconsider = true;
    } else {
        reaction = stop(cause + name_the_others(others));
        if (end.how == How::aborted && policy_.silent_abort) reaction.message.clear();
    }
    return reaction;
}

JobOutcome::Reaction JobOutcome::progress(HostId host, const report::MpiProgress& progress) {
    World& world = worlds_[progress.job];
    if (progress.program == 0) {
        world.programs.erase(host);
    } else {
        world.programs[host] = progress.program;
    }
    return {.reconsider = progress.program > world.earliest_exit.programs};
}

JobOutcome::Reaction JobOutcome::reconsider() {
    if (stopping_) return {};
    const std::string suspect = std::exchange(suspect_, {});
    if (stop_requested_) return {.message = suspect};
    if (!suspect.empty()) return stop(suspect + name_the_others(others_beside_suspect_));
    for (const auto& [job, world] : worlds_) {
        const std::uint32_t joined = world.earliest_exit.programs;
        if (std::none_of(world.programs.begin(), world.programs.end(),
                         [joined](const auto& host) { return host.second > joined; })) {
            continue;
        }
        decide(exit_status::unfinished);
        if (unstated_ == world.earliest_exit.cause) unstated_.clear();
        return stop(world.earliest_exit.cause + ", but the other ranks wait for it in MPI_Init; stopping them");
    }
    return {};
}

JobOutcome::Reaction JobOutcome::failed(int status, const std::string& cause) {
    // Once the job is being stopped for a failure, what else goes wrong is a consequence.
    if (stopping_ && status_ != 0) return {};
    decide(status);
    return stop(cause);
}

void JobOutcome::record_output_loss(int status, const std::string& cause) {
    if (output_loss_status_ == 0) output_loss_status_ = status;
    if (losses_.empty()) losses_ = cause;
}

void JobOutcome::record_interrupt(int status, const std::string& cause) {
    if (status_ != 0 || stopping_) return;
    status_ = status;
    unstated_ = cause;
}

JobOutcome::Reaction JobOutcome::stop(const std::string& cause) {
    stopping_ = true;
    return {.message = take_unstated_causes() + cause, .stop = true};
}

std::string JobOutcome::take_unstated_causes() {
    std::string lines;
    for (std::string* cause : {&unstated_, &suspect_}) {
        if (!cause->empty()) lines += std::exchange(*cause, {}) + "\n";
    }
    return lines;
}

}  // namespace iolaus
