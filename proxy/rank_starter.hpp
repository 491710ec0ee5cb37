// Starts a job's ranks in batches, on the worker thread. Starting a process waits for its exec, which a busy
// host can delay and a hung file system can block, and the loop must go on meanwhile.
#pragma once

#include "base/worker.hpp"
#include "proxy/job_output.hpp"
#include "proxy/service.hpp"
#include "tree/stall_timer.hpp"

namespace iolaus {

class RankStarterEvents {
public:
    /// Fills in how to start the rank. Throws Error.
    virtual void setup_rank(LocalRank& rank, RankLaunch& launch, RankStdio& stdio) = 0;
    virtual void batch_started() = 0;
    virtual void rank_exited(LocalRank& rank, const ChildExit& exit) = 0;
    /// All ranks run, or one could not be started. It is not called after cancel().
    virtual void starting_finished(const std::optional<Error>& error) = 0;

protected:
    ~RankStarterEvents() = default;
};

class RankStarter {
public:
    RankStarter(ProxyCore& core, Worker& worker, LocalJob& job, RankStarterEvents& events);
    RankStarter(const RankStarter&) = delete;
    RankStarter& operator=(const RankStarter&) = delete;
    ~RankStarter();

    /// The ranks' ends of their pipes stay open until their batch has started, which limits its size.
    void use_spare_descriptors(std::size_t count);
    void start();
    /// While the job is suspended, no further batch starts.
    void hold(bool held);
    /// Afterwards, every rank either has a pid and can be signalled, or has none and never will.
    void cancel();
    bool is_busy() const { return batch_ != nullptr; }
    /// A rank can send a request or exit before its batch is complete. Call this first, to record its pid.
    void note_started_ranks();

private:
    struct Batch;

    std::shared_ptr<Batch> prepare_batch();
    void start_batch();
    void batch_finished();
    void rank_exited(LocalRank& rank, const ChildExit& exit);
    void fail(const LocalRank& rank, const Error& error);

    ProxyCore& core_;
    Worker& worker_;
    LocalJob& job_;
    RankStarterEvents& events_;
    std::size_t batch_size_ = 1;
    std::size_t next_rank_ = 0;  ///< the first that is in no batch yet
    enum class State : std::uint8_t { idle, starting, over } state_ = State::idle;
    bool is_held_ = false;
    std::shared_ptr<Batch> batch_;
    std::shared_ptr<Batch> next_batch_;  ///< set up while the worker starts `batch_`
    StallTimer stall_timer_;
};

}  // namespace iolaus
