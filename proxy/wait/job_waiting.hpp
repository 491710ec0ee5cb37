// Gives a job's ranks their MPI libraries' yield settings and our preloaded library, keeps their wait mode in
// the memory that they share with the proxy, and reports ranks that the library does not reach.
#pragma once

#include <set>

#include "proxy/host_job.hpp"
#include "proxy/wait/wait_shm_file.hpp"

namespace iolaus {

class JobWaiting final : public HostJobPart {
public:
    JobWaiting(ProxyCore& core, HostJob& job) : core_(core), job_(job) {}

    void setup_rank(LocalRank& rank, RankLaunch& launch) override;
    void initialised(LocalRank& rank) override;
    void exited(LocalRank& rank) override;
    void receive(const Envelope& envelope) override;

    /// Carries out `iolaus wait`.
    void change_mode(WaitMode mode);
    /// Null until a rank starts, and in a job without the library.
    preload::WaitShm* shm() { return shm_ ? &shm_->shm() : nullptr; }
    /// Why the library missed the rank's MPI_Init, with the remedy. Empty if it did not.
    std::string_view why_missed(const LocalRank& rank) const;

private:
    void open_shm();
    void publish_mode();
    preload::RankSlot* slot_of(const LocalRank& rank);
    void warn(const LocalRank& rank, std::string_view cause, bool affects_hang_timeout);

    ProxyCore& core_;
    HostJob& job_;
    std::optional<WaitMode> changed_mode_;
    std::string library_;
    std::string shm_error_;  ///< why there is no shared memory
    std::optional<WaitShmFile> shm_;
    RangeSet missed_ranks_;
    std::set<std::string> warnings_;
};

}  // namespace iolaus
