// Copies the hosts' results to --stage-out's directory, a few hosts at a time.
// A host removes its results only when it is told that all of them have been written.
#pragma once

#include <deque>

#include "launcher/stage/progress.hpp"
#include "tree/stage/tree_writer.hpp"
#include "tree/stall_timer.hpp"

namespace iolaus::stage {

class StageOut {
public:
    StageOut(LauncherCore& core, ProgressLine& progress);

    /// Ranks are about to start on the host, so it may have results in its local `directory`.
    void expect(HostId host, const std::string& directory) { expected_[host] = {directory, attempt_}; }
    void begin_attempt() { ++attempt_; }
    void receive(HostId host, const Report& report);
    void receive(HostId host, const Envelope& data);
    void host_lost(HostId host);
    /// If copying has begun, the hosts that have not been copied keep their results.
    void abandon(const std::string& cause);

    /// Says what was renamed. Throws Error if results of the last attempt stayed behind. Directories that only
    /// earlier attempts used get a warning.
    void conclude();

private:
    /// For the worker thread.
    struct Destination {
        std::optional<TreeWriter> writer;
        bool has_failed = false;
    };
    struct Copy {
        std::shared_ptr<Destination> destination = std::make_shared<Destination>();
        std::size_t unwritten = 0;  ///< chunks
    };
    struct Results {
        std::string directory;
        std::uint32_t attempt = 0;  ///< the last that used it
    };
    struct LeftBehind {
        HostId host = 0;
        Results results;
        std::string cause;
    };

    void start_copies();
    void settle(HostId host, const std::optional<std::string>& problem);

    LauncherCore& core_;
    ProgressLine& progress_;
    std::uint32_t attempt_ = 0;
    std::map<HostId, Results> expected_;
    std::deque<HostId> waiting_;
    std::map<HostId, Copy> copies_;
    std::optional<std::string> abandoned_;  ///< the reason why copying was abandoned
    std::vector<LeftBehind> left_behind_;
    std::uint64_t bytes_ = 0;
    std::uint64_t steps_ = 0;
    std::size_t renamed_count_ = 0;
    std::string first_renamed_;
    StallTimer stall_timer_;
    Worker worker_;
};

}  // namespace iolaus::stage
