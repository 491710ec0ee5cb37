// Prints the stacks of a job's ranks that crashed, under --stacks.
#pragma once

#include "launcher/service.hpp"
#include "tree/insight_messages.hpp"

namespace iolaus::insight {

/// Ranks often crash at once and in the same place, so their stacks are collected for a moment and grouped.
class CrashPrinter final : public JobPart {
public:
    CrashPrinter(LauncherCore& core, const JobPlan& plan)
        : core_(core), plan_(plan), timer_(core.loop(), [this] { print(); }) {}

    void receive(const Envelope& envelope) override;
    void ended() override { print(); }

private:
    void print();

    LauncherCore& core_;
    const JobPlan& plan_;
    StackGroups unprinted_;
    std::size_t groups_taken_ = 0;
    RangeSet left_out_;  ///< ranks whose stacks were too many to print
    Timer timer_;
};

}  // namespace iolaus::insight
