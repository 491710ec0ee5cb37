#include "proxy/wait/job_waiting.hpp"

#include "base/log.hpp"
#include "proxy/container_command.hpp"
#include "proxy/wait/preloading.hpp"
#include "proxy/wait/yield_settings.hpp"
#include "tree/wait_messages.hpp"

namespace iolaus {
namespace {

preload::Mode mode_in_shm(WaitMode mode, bool oversubscribed) {
    switch (mode) {
    case WaitMode::automatic: return oversubscribed ? preload::Mode::yield : preload::Mode::spin;
    case WaitMode::yield: return preload::Mode::yield;
    case WaitMode::sleep: return preload::Mode::sleep;
    case WaitMode::spin: break;
    }
    return preload::Mode::spin;
}

}  // namespace

void JobWaiting::setup_rank(LocalRank& rank, RankLaunch& launch) {
    const WaitMode asked = job_.plan.settings.wait;
    const Environment& user = job_.apps[rank.app].environment;
    Environment& environment = launch.spec.environment;
    if (needs_library(asked) || (asked == WaitMode::automatic && job_.oversubscribed)) {
        environment.merge(yield_settings(user));
    }
    if (!preloads_library(core_.settings(), job_.plan.settings)) return;

    if (rank.local_index == 0) open_shm();
    preload::RankSlot* slot = slot_of(rank);
    if (slot == nullptr) return;
    slot->keeps_yields = user_asked_to_yield(user);
    add_preload(environment, library_);
    environment.set(preload::shm_variable, shm_->path());
    environment.set(preload::slot_variable, std::to_string(rank.local_index));
}

/// If the library cannot be set up, the job runs anyway, and the error is reported for ranks that use MPI.
void JobWaiting::open_shm() {
    try {
        library_ = preloadable_library(preload::library_name, job_.plan, core_.scratch());
        shm_.emplace(fmt::format("{}/wait.{}", core_.scratch().path(), job_.plan.id), job_.ranks.size());
        shm_->shm().oversubscribed = job_.oversubscribed;
        publish_mode();
    } catch (const Error& error) {
        shm_error_ = error.what();
        trace("nothing is preloaded: {}", shm_error_);
    }
}

/// The library marks its slot before it lets MPI_Init begin, and so before PMI hears of the rank.
void JobWaiting::initialised(LocalRank& rank) {
    if (!preloads_library(core_.settings(), job_.plan.settings) || job_.plan.singleton_port) return;
    preload::RankSlot* slot = slot_of(rank);
    if (slot != nullptr && slot->attached.exchange(false)) return;
    missed_ranks_.add(rank.id);
    warn(rank, why_missed(rank), /*affects_hang_timeout=*/true);
}

std::string_view JobWaiting::why_missed(const LocalRank& rank) const {
    if (!missed_ranks_.contains(rank.id)) return {};
    if (!shm_) return shm_error_;
    if (starts_container(job_.plan.apps[rank.app].arguments)) {
        return "its MPI calls bypass the preloaded library; link MPI dynamically, and let the container have "
               "our LD_PRELOAD and the host's /dev/shm, which --cleanenv and --contain take away";
    }
    return "its MPI calls bypass the preloaded library, as in a static binary or a container; "
           "link MPI dynamically, and keep LD_PRELOAD in scripts";
}

void JobWaiting::exited(LocalRank& rank) {
    const preload::RankSlot* slot = slot_of(rank);
    if (slot == nullptr || !slot->spun_unseen || slot->saw_poll || job_.plan.size() == 1) return;
    warn(rank, "its MPI library does not show when it polls; check that no setting turns its yielding off",
         /*affects_hang_timeout=*/false);
}

void JobWaiting::receive(const Envelope& envelope) {
    if (envelope.topic == Topic::wait) change_mode(std::get<SetWaitMode>(envelope.open<WaitMessage>()).mode);
}

void JobWaiting::change_mode(WaitMode mode) {
    changed_mode_ = mode;
    publish_mode();
    if (missed_ranks_.empty()) return;
    const LocalRank& rank = *job_.find(missed_ranks_.front());
    warn(rank, why_missed(rank), /*affects_hang_timeout=*/false);
}

void JobWaiting::publish_mode() {
    const WaitMode asked = job_.plan.settings.wait;
    const preload::Mode mode = changed_mode_ || needs_library(asked)
                                   ? mode_in_shm(changed_mode_.value_or(asked), job_.oversubscribed)
                                   : preload::Mode::native;
    for (const LocalRank& rank : job_.ranks) {
        if (preload::RankSlot* slot = slot_of(rank)) slot->mode = mode;
    }
}

preload::RankSlot* JobWaiting::slot_of(const LocalRank& rank) {
    return shm_ ? &shm_->shm().slot(rank.local_index) : nullptr;
}

/// A job that is only measured gets no warning, since its report says the same.
void JobWaiting::warn(const LocalRank& rank, std::string_view cause, bool affects_hang_timeout) {
    const WaitMode mode = changed_mode_.value_or(job_.plan.settings.wait);
    std::string option;
    if (needs_library(mode)) option = mode == WaitMode::sleep ? "--wait=sleep" : "--wait=yield";
    if (affects_hang_timeout && job_.plan.settings.hang_timeout) {
        option += option.empty() ? "--hang-timeout" : " and --hang-timeout";
    }
    if (option.empty() || !warnings_.insert(option + std::string(cause)).second) return;
    core_.send(the_launcher, WaitMessage(WaitModeMissed{rank.id, option, std::string(cause)}));
}

}  // namespace iolaus
