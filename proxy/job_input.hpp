// Gives each rank its stdin.
#pragma once

#include "iofwd/input_feed.hpp"
#include "proxy/job_output.hpp"

namespace iolaus {

class JobInput {
public:
    JobInput(ProxyCore& core, StdinRoute route);

    /// The most of our descriptors that this many ranks can take.
    std::size_t descriptors_for(std::size_t ranks) const {
        return route_ == StdinRoute::relayed ? std::min(ranks, core_.settings().stdin_ranks.size()) : 0;
    }
    /// After JobOutput::connect, which opens an interactive rank's terminal.
    void connect(const LocalRank& rank, RankStdio& stdio);
    void exited(const LocalRank& rank);
    void receive(const Envelope& envelope);

private:
    bool reads(const LocalRank& rank) const;
    bool is_relayed_to(const LocalRank& rank) const { return route_ == StdinRoute::relayed && reads(rank); }

    ProxyCore& core_;
    StdinRoute route_;
    InputFeed feed_;
    const LocalRank* interactive_rank_ = nullptr;
    Fd keyboard_;
};

}  // namespace iolaus
