// Gives the hosts of each job a directory and the files that they still lack. Jobs are served one at a time.
#pragma once

#include "launcher/job.hpp"
#include "launcher/stage/broadcast.hpp"
#include "tree/stall_timer.hpp"

namespace iolaus::stage {

class StageIn {
public:
    StageIn(LauncherCore& core, ProgressLine& progress);

    /// The job's checks wait for as long as is_pending(). It is refused if staging fails.
    void add(Job& job);
    bool is_pending(const Job& job) const;
    void remove(const Job& job);

    void receive(HostId host, const Report& report);
    void host_joined() { advance_.start(); }
    void host_lost(HostId host);
    /// The local directory of each host that has one and is not lost.
    const std::map<HostId, std::string>& directories() const { return directories_; }

private:
    /// How far the first job of the queue has got.
    struct Current {
        std::shared_ptr<JobFiles> files;  ///< null while the catalogue is asked
        bool has_asked_for_directories = false;
        RangeSet without_directory;
        Refusals refusals;
        std::optional<Broadcast> broadcast;
        std::optional<Error> error;
    };

    void advance();
    void look_up_files(const Job& job);
    bool directories_are_open(const Job& job);
    bool items_are_stored(const Job& job);
    void stalled();

    LauncherCore& core_;
    ProgressLine& progress_;
    std::string directory_prefix_;
    std::shared_ptr<Catalogue> catalogue_;
    std::map<HostId, std::string> directories_;
    RangeSet opened_;  ///< the keys of directories_
    std::map<std::shared_ptr<const Item>, RangeSet> holders_;
    TransferId last_transfer_ = no_transfer;
    std::uint64_t steps_ = 0;

    std::deque<Job*> queue_;
    std::shared_ptr<Current> current_;
    Wakeup advance_;
    StallTimer stall_timer_;
    Worker worker_;
};

}  // namespace iolaus::stage
