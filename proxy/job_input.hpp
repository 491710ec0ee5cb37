// Gives each rank of one job its stdin.
#pragma once

#include "iofwd/input_feed.hpp"
#include "proxy/job_output.hpp"
#include "tree/input_messages.hpp"

namespace iolaus {

class JobInput {
public:
    /// `send` reaches the job's InputRelay in mpiexec.
    JobInput(ProxyCore& core, const JobSettings& settings, std::function<void(const InputMessage&)> send);

    /// The most of our descriptors that this many ranks can take.
    std::size_t descriptors_for(std::size_t ranks) const {
        return settings_.stdin_route == StdinRoute::relayed ? std::min(ranks, settings_.stdin_ranks.size()) : 0;
    }
    /// After JobOutput::connect, which opens an interactive rank's terminal.
    void connect(const LocalRank& rank, RankStdio& stdio);
    void exited(const LocalRank& rank);
    void receive(const Envelope& envelope);

private:
    bool reads(const LocalRank& rank, StdinRoute route) const {
        return settings_.stdin_route == route && settings_.stdin_ranks.contains(rank.id);
    }

    ProxyCore& core_;
    const JobSettings& settings_;
    std::function<void(const InputMessage&)> send_;
    InputFeed feed_;
    const LocalRank* interactive_rank_ = nullptr;
    Fd keyboard_;
};

}  // namespace iolaus
