// Carries out --wait: gives ranks their libraries' yield settings and our preloaded library, keeps the
// mode on a board that they all read, and reports ranks that it does not reach.
#include <unistd.h>

#include <set>

#include "base/log.hpp"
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

class WaitService : public ProxyService {
public:
    explicit WaitService(ProxyCore& core) : core_(core) {}

    void setup_rank(LocalRank& rank, RankLaunch& launch) override {
        const bool crowded_auto = core_.settings().wait == WaitMode::automatic && rank.job.oversubscribed;
        if (!preloads() && !crowded_auto) return;
        const Environment& user = rank.job.apps[rank.app].environment;
        Environment& environment = launch.spec.environment;
        environment.merge(yield_settings(user));
        if (!preloads()) return;

        if (rank.local_index == 0) open_shm(rank.job);
        preload::RankSlot* slot = slot_of(rank);
        if (slot == nullptr) return;
        slot->keeps_yields = user_asked_to_yield(user);
        add_preload(environment, library_);
        environment.set(preload::shm_variable, shms_.at(rank.job.plan.id).path());
        environment.set(preload::slot_variable, std::to_string(rank.local_index));
    }

    /// Our library takes its seat before it lets MPI_Init begin, and so before PMI hears of the rank.
    void initialised(LocalRank& rank) override {
        if (!preloads() || rank.job.plan.singleton_port) return;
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
        if (slot != nullptr && slot->spun_unseen && !slot->saw_poll && rank.job.plan.size() > 1) {
            report(rank,
                   "its MPI library does not show when it polls; check that no setting turns its yielding off");
        }
    }

    void job_ended(LocalJob& job) override { shms_.erase(job.plan.id); }

    void receive(const Envelope& envelope) override {
        if (envelope.topic != Topic::wait) return;
        const auto message = envelope.open<WaitMessage>();
        const auto* change = std::get_if<SetWaitMode>(&message);
        if (change == nullptr) return;
        changed_mode_ = change->mode;
        for (auto& entry : shms_) show_mode(entry.second.shm());
        core_.send(the_launcher, WaitMessage(WaitModeSet{change->request}));
    }

private:
    bool preloads() const {
        return core_.settings().wait == WaitMode::yield || core_.settings().wait == WaitMode::sleep;
    }

    void show_mode(preload::WaitShm& shm) const {
        shm.mode = mode_in_shm(changed_mode_.value_or(core_.settings().wait), shm.oversubscribed);
    }

    /// A job is worth more than its way of waiting, so a failure is only kept, to tell ranks that use MPI.
    void open_shm(const LocalJob& job) {
        try {
            if (library_.empty()) library_ = preloadable_library();
            const std::string path = fmt::format("{}/wait.{}", core_.scratch().path(), job.plan.id);
            preload::WaitShm& shm = shms_.try_emplace(job.plan.id, path, job.ranks.size()).first->second.shm();
            shm.oversubscribed = job.oversubscribed;
            show_mode(shm);
        } catch (const Error& error) {
            obstacle_ = error.what();
            trace("--wait preloads nothing: {}", obstacle_);
        }
    }

    std::string preloadable_library() {
        std::string library = installed_private_file(preload::library_name);
        if (access(library.c_str(), R_OK) != 0) fail_errno("cannot read {}", library);
        if (fits_in_preload(library)) return library;
        std::string link = fmt::format("{}/{}", core_.scratch().path(), preload::library_name);
        if (!fits_in_preload(link)) fail("LD_PRELOAD cannot name {}; install at a plainer path", library);
        if (symlink(library.c_str(), link.c_str()) != 0) fail_errno("cannot make a link to {}", library);
        return link;
    }

    preload::RankSlot* slot_of(const LocalRank& rank) {
        const auto found = shms_.find(rank.job.plan.id);
        return found == shms_.end() ? nullptr : &found->second.shm().slot(rank.local_index);
    }

    void report(const LocalRank& rank, const std::string& cause) {
        if (!reported_.insert(cause).second) return;
        const char* option = core_.settings().wait == WaitMode::sleep ? "--wait=sleep" : "--wait=yield";
        core_.send(the_launcher, WaitMessage(WaitModeMissed{rank.id, option, cause}));
    }

    ProxyCore& core_;
    std::optional<WaitMode> changed_mode_;  ///< by `iolaus wait`; it holds for jobs spawned later too
    std::string library_;
    std::string obstacle_;  ///< why a job has no board
    std::map<JobId, WaitShmFile> shms_;
    std::set<std::string> reported_;
};

}  // namespace

std::unique_ptr<ProxyService> make_wait_service(ProxyCore& core) {
    return std::make_unique<WaitService>(core);
}

}  // namespace iolaus
