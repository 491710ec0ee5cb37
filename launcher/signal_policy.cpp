#include "launcher/signal_policy.hpp"

#include <csignal>

#include "tree/envelope.hpp"

namespace iolaus {
namespace {

/// timeout(1) signals its child and then its whole group, so even mpiexec itself can get copies.
constexpr Duration copies_to_mpiexec = std::chrono::milliseconds(100);
/// A proxy gets a second copy from its guardian.
constexpr Duration copies_to_one_proxy = std::chrono::seconds(1);
constexpr Duration copies_to_others = std::chrono::seconds(2);

}  // namespace

/// These three schedulers signal every host, which can take a while. Otherwise a copy can only come from a loop
/// over this host's processes.
Duration time_for_scheduler_signal(StarterKind starter, std::size_t hosts) {
    const bool reaches_other_hosts =
        starter == StarterKind::slurm || starter == StarterKind::lsf || starter == StarterKind::sge;
    return std::chrono::milliseconds(reaches_other_hosts && hosts > 1 ? 1000 : 250);
}

SignalPolicy::Action SignalPolicy::judge(int number, HostId receiver, Clock::time_point now) {
    SignalBurst& burst = last_bursts_[number];
    const bool is_repeat = burst.receivers.contains(receiver);
    const Duration copies_to_one_receiver = receiver == the_launcher ? copies_to_mpiexec : copies_to_one_proxy;
    if (!burst.receivers.empty() &&
        now - burst.began < (is_repeat ? copies_to_one_receiver : copies_to_others)) {
        burst.receivers.add(receiver);
        return Action::none;
    }
    burst = {now, {receiver}};
    return number == SIGINT && receiver == the_launcher && is_repeat ? Action::kill : Action::pass_on;
}

}  // namespace iolaus
