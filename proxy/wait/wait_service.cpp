// Carries out --wait: gives ranks their libraries' yield settings and our preloaded library, keeps the
// mode in memory that they all share, and reports ranks that it does not reach.
#include <unistd.h>

#include <set>

#include "base/log.hpp"
#include "proxy/host_job.hpp"
#include "proxy/services.hpp"
#include "proxy/wait/wait_shm_file.hpp"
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

bool preloads(WaitMode mode) {
    return mode == WaitMode::yield || mode == WaitMode::sleep;
}

std::string preloadable_library(ScratchFolder& scratch) {
    std::string library = installed_private_file(preload::library_name);
    if (access(library.c_str(), R_OK) != 0) fail_errno("cannot read {}", library);
    if (fits_in_preload(library)) return library;
    std::string link = fmt::format("{}/{}", scratch.path(), preload::library_name);
    if (!fits_in_preload(link)) fail("LD_PRELOAD cannot name {}; install at a plainer path", library);
    if (symlink(library.c_str(), link.c_str()) != 0 && errno != EEXIST)
        fail_errno("cannot make a link to {}", library);
    return link;
}

class JobWaiting final : public HostJobPart {
public:
    JobWaiting(ProxyCore& core, HostJob& job) : core_(core), job_(job), mode_(job.plan.settings.wait) {}

    void setup_rank(LocalRank& rank, RankLaunch& launch) override {
        const WaitMode asked = job_.plan.settings.wait;
        if (!preloads(asked) && !(asked == WaitMode::automatic && job_.oversubscribed)) return;
        const Environment& user = job_.apps[rank.app].environment;
        Environment& environment = launch.spec.environment;
        environment.merge(yield_settings(user));
        if (!preloads(asked)) return;

        if (rank.local_index == 0) open_shm();
        preload::RankSlot* slot = slot_of(rank);
        if (slot == nullptr) return;
        slot->keeps_yields = user_asked_to_yield(user);
        add_preload(environment, library_);
        environment.set(preload::shm_variable, shm_->path());
        environment.set(preload::slot_variable, std::to_string(rank.local_index));
    }

    /// Our library marks its slot before it lets MPI_Init begin, and so before PMI hears of the rank.
    void initialised(LocalRank& rank) override {
        if (!preloads(job_.plan.settings.wait) || job_.plan.singleton_port) return;
        preload::RankSlot* slot = slot_of(rank);
        if (slot == nullptr) {
            report(rank, obstacle_);
        } else if (!slot->arrived.exchange(false)) {
            report(rank,
                   "its MPI calls bypass the preloaded library, as in a static binary; "
                   "link MPI dynamically, and keep LD_PRELOAD in scripts");
        }
    }

    void exited(LocalRank& rank) override {
        const preload::RankSlot* slot = slot_of(rank);
        if (slot != nullptr && slot->spun_unseen && !slot->saw_poll && job_.plan.size() > 1) {
            report(rank,
                   "its MPI library does not show when it polls; check that no setting turns its yielding off");
        }
    }

    void reaped() override { shm_.reset(); }

    void receive(const Envelope& envelope) override {
        if (envelope.topic == Topic::wait) set_mode(std::get<SetWaitMode>(envelope.open<WaitMessage>()).mode);
    }

    void set_mode(WaitMode mode) {
        mode_ = mode;
        if (shm_) shm_->shm().mode = mode_in_shm(mode_, job_.oversubscribed);
    }

private:
    /// If --wait cannot be set up, run anyway, and warn when a rank calls MPI_Init.
    void open_shm() {
        try {
            library_ = preloadable_library(core_.scratch());
            shm_.emplace(fmt::format("{}/wait.{}", core_.scratch().path(), job_.plan.id), job_.ranks.size());
            shm_->shm().oversubscribed = job_.oversubscribed;
            set_mode(mode_);
        } catch (const Error& error) {
            obstacle_ = error.what();
            trace("--wait preloads nothing: {}", obstacle_);
        }
    }

    preload::RankSlot* slot_of(const LocalRank& rank) {
        return shm_ ? &shm_->shm().slot(rank.local_index) : nullptr;
    }

    void report(const LocalRank& rank, const std::string& cause) {
        if (!reported_.insert(cause).second) return;
        const char* option = job_.plan.settings.wait == WaitMode::sleep ? "--wait=sleep" : "--wait=yield";
        core_.send(the_launcher, WaitMessage(WaitModeMissed{rank.id, option, cause}));
    }

    ProxyCore& core_;
    HostJob& job_;
    WaitMode mode_;  ///< `iolaus wait` can change it
    std::string library_;
    std::string obstacle_;  ///< why there is no shared memory
    std::optional<WaitShmFile> shm_;
    std::set<std::string> reported_;
};

class WaitService final : public ProxyService {
public:
    explicit WaitService(ProxyCore& core) : core_(core) {}

    std::unique_ptr<HostJobPart> attach(HostJob& job) override {
        return std::make_unique<JobWaiting>(core_, job);
    }

    void receive(const Envelope& envelope) override {
        if (envelope.topic != Topic::wait) return;
        const auto change = std::get<SetWaitMode>(envelope.open<WaitMessage>());
        for (const auto& [id, job] : core_.jobs()) job->part<JobWaiting>()->set_mode(change.mode);
        core_.send(the_launcher, WaitMessage(WaitModeSet{change.request}));
    }

private:
    ProxyCore& core_;
};

}  // namespace

std::unique_ptr<ProxyService> make_wait_service(ProxyCore& core) {
    return std::make_unique<WaitService>(core);
}

}  // namespace iolaus
