// Sends stdin to the hosts whose ranks read it, at the pace of the slowest.
#pragma once

#include <map>
#include <set>

#include "iofwd/input_reader.hpp"
#include "iofwd/terminal.hpp"
#include "launcher/service.hpp"

namespace iolaus {

/// It outlives its job, since the terminal must stay raw until an interactive rank's last output is written.
class InputRelay {
public:
    InputRelay(LauncherCore& core, const JobPlan& plan, bool interactive);

    /// The part to attach to the job, which passes its events on to this.
    std::unique_ptr<JobPart> make_part();
    /// Restores the terminal's modes, before a suspension or at the end.
    void release_terminal() { raw_mode_.reset(); }
    /// We have been continued, in the foreground or not.
    void resume();
    bool terminal_is_raw() const { return raw_mode_.has_value(); }
    bool passed_ctrl_c() const { return passed_ctrl_c_; }

private:
    void start();
    void receive(const Envelope& envelope);
    void note_taken(HostId host, std::uint64_t total);

    LauncherCore& core_;
    JobId job_;
    RangeSet hosts_;
    bool has_one_reader_;
    bool has_other_ranks_;
    bool interactive_;
    bool passed_ctrl_c_ = false;
    std::map<HostId, std::uint64_t> taken_;  ///< of the hosts that still have a reader
    std::multiset<std::uint64_t> totals_;  ///< the same values, in order
    std::uint64_t most_read_ = 0;
    std::optional<InputReader> reader_;
    std::optional<RawMode> raw_mode_;
};

}  // namespace iolaus
