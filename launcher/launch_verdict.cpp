#include "launcher/launch_verdict.hpp"

#include <utility>

namespace iolaus {
namespace {

std::string name_the_others(std::size_t count) {
    if (count == 0) return "";
    return count == 1 ? "; stopping the other rank" : fmt::format("; stopping the other {} ranks", count);
}

}  // namespace

std::string LaunchVerdict::add(const Failure& failure, std::size_t ranks_of_other_jobs) {
    const bool is_first = status_ == 0;
    // Once the jobs are being stopped, what else goes wrong is a consequence. MPI_Abort with code 0 does not
    // hide a failure of our own, though.
    if (ending_ == Ending::stopped && (!is_first || failure.other_ranks)) return "";
    if (is_first) status_ = failure.status;

    if (failure.kind == Failure::Kind::plain) {
        if (is_first) unstated_cause_ = failure.cause;
        return "";
    }
    if (failure.kind == Failure::Kind::survived) return failure.cause;

    ending_ = Ending::stopped;
    if (failure.cause.empty()) return "";
    excerpt_ = failure.excerpt;
    const std::string earlier = std::exchange(unstated_cause_, {});
    const std::string others =
        failure.other_ranks ? name_the_others(*failure.other_ranks + ranks_of_other_jobs) : "";
    return (failure.cause.starts_with(earlier) ? "" : earlier + "\n") + failure.cause + others;
}

void LaunchVerdict::record_output_loss(int status, const std::string& cause) {
    if (output_loss_status_ == 0) output_loss_status_ = status;
    if (output_loss_.empty()) output_loss_ = cause;
}

std::string LaunchVerdict::closing_message() const {
    std::string lines;
    for (const std::string& text : {unstated_cause_, output_loss_, excerpt_})
        lines += text.empty() ? "" : text + "\n";
    return lines;
}

}  // namespace iolaus
