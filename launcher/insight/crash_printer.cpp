#include "launcher/insight/crash_printer.hpp"

#include "launcher/insight/job_usage.hpp"
#include "launcher/insight/stacks_text.hpp"

namespace iolaus::insight {
namespace {

constexpr std::chrono::seconds time_to_collect_crashes(1);
constexpr std::size_t most_crash_groups = 32;

}  // namespace

void CrashPrinter::receive(const Envelope& envelope) {
    if (envelope.topic != Topic::insight) return;
    const auto message = envelope.open<InsightMessage>();
    const auto* crashes = std::get_if<CrashStacks>(&message);
    if (crashes == nullptr) return;
    for (const auto& [stack, ranks] : crashes->groups) {
        const bool has_room = unprinted_.contains(stack) || groups_taken_++ < most_crash_groups;
        (has_room ? unprinted_[stack] : left_out_).add(ranks);
    }
    if (!timer_.active()) timer_.start(time_to_collect_crashes);
}

void CrashPrinter::print() {
    timer_.stop();
    if (!unprinted_.empty()) {
        core_.write_stderr("mpiexec: stacks at the crash:\n" +
                           known_stacks_text(std::exchange(unprinted_, {}), {&plan_}, core_.hosts()));
    }
    if (!left_out_.empty()) {
        core_.say(fmt::format("{} crashed too; only the first {} stacks are printed",
                              name_job_ranks(plan_.id, std::exchange(left_out_, {})), most_crash_groups));
    }
}

}  // namespace iolaus::insight
