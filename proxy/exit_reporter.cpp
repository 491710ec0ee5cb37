#include "proxy/exit_reporter.hpp"

#include <sys/wait.h>

#include <utility>

namespace iolaus {

void ExitReporter::initialised(LocalRank& rank) {
    rank.phase = MpiPhase::initialised;
    ++ranks_in_program_[++rank.mpi_programs];
    report_progress();
}

void ExitReporter::finalized(LocalRank& rank) {
    leave_mpi(rank);
    rank.phase = MpiPhase::finalized;
}

void ExitReporter::aborted(LocalRank& rank, int code) {
    report(rank, How::aborted, code);
    rank.has_aborted = true;
}

void ExitReporter::disconnected(LocalRank& rank) {
    report(rank, How::disconnected, 0);
    finalized(rank);  // so that its exit is not a second failure
}

void ExitReporter::exited(LocalRank& rank) {
    ++ended_;
    const int status = rank.exit->wait_status;
    if (WIFSIGNALED(status)) {
        report(rank, How::signalled, WTERMSIG(status));
    } else {
        report(rank, rank.phase == MpiPhase::initialised ? How::unfinalized : How::exited, WEXITSTATUS(status));
    }
    leave_mpi(rank);
}

void ExitReporter::leave_mpi(const LocalRank& rank) {
    const auto program = ranks_in_program_.find(rank.mpi_programs);
    if (rank.phase != MpiPhase::initialised || program == ranks_in_program_.end()) return;
    if (--program->second == 0) ranks_in_program_.erase(program);
    report_progress();
}

void ExitReporter::report_progress() {
    const std::uint32_t program = ranks_in_program_.empty() ? 0 : ranks_in_program_.rbegin()->first;
    if (std::exchange(reported_program_, program) == program) return;
    send_(report::MpiProgress{program});
}

void ExitReporter::report(const LocalRank& rank, How how, int value) {
    if (rank.has_aborted) return;  // how it ends after that is no second failure
    bool must_report = rank.mpi_programs < fewest_programs_;
    fewest_programs_ = std::min(fewest_programs_, rank.mpi_programs);
    if (how != How::exited) {
        must_report |= !std::exchange(how == How::aborted ? reported_abort_ : reported_death_, true) ||
                       reports_every_failure_;
    } else if (value != 0) {
        must_report |= !std::exchange(reported_plain_failure_, true);
    }
    if (!must_report) return;
    const std::uint32_t ended = ended_ + (rank.exit ? 0 : 1);
    send_(report::RankEnded{rank.id, how, value, rank.mpi_programs, ended, rank.cause_of_death});
}

}  // namespace iolaus
