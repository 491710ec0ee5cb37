// Holds back each rank's output until its stream ends, and then writes it to a sink in one piece.
#pragma once

#include <map>

#include "base/worker.hpp"
#include "iofwd/sink.hpp"
#include "iofwd/spool.hpp"

namespace iolaus {

/// Past a cap on memory, the largest group goes to a temporary file. There is no room while that is written, or
/// while a finished group waits for the sink, so a slow reader slows the ranks here too.
class GroupedOutput final : public Outlet, private Feeder {
public:
    static constexpr std::size_t most_in_memory = 2 << 20;

    GroupedOutput(EventLoop& loop, OutputSink& sink);
    ~GroupedOutput() override;

    bool has_room() const override { return drained(); }
    /// Appends to the named group, or ends it if `bytes` is empty. A group that never ends, as on a lost host,
    /// is never written. Bytes with an empty name are a complete group.
    void write(std::string_view group, std::string_view bytes) override;
    /// A message of our own, which comes between groups.
    void say(std::string_view text);
    /// For a terminal: keeps this line below all the output. The empty text removes it.
    void show_status(std::string text);
    /// No finished group is left to write.
    bool drained() const { return finished_.empty() && !is_busy_; }

    /// The sink has written the last byte of this named group.
    std::function<void(const std::string& group)> on_written;
    /// A temporary file could not be written, so a group goes out in several pieces. Nothing is lost.
    std::function<void(int error)> on_spill_failure;
    /// A temporary file could not be read back.
    std::function<void(int error)> on_loss;
    Callback on_drained;

private:
    struct FinishedGroup {
        std::shared_ptr<Spool> spool;
        bool is_message = false;
        std::string name;  ///< for on_written; empty if there is nothing to confirm
    };
    struct GroupInSink {
        std::string name;
        std::uint64_t end = 0;  ///< among the bytes that the sink was given
    };

    void take_turn() override;
    void add_whole(std::string_view bytes, bool is_message);
    void advance();
    void write_first_group();
    void confirm_written_groups();
    void spill_largest();
    void write_to_sink(std::string_view bytes, bool is_message);
    void update_status(bool is_wanted);

    OutputSink& sink_;
    std::map<std::string, std::shared_ptr<Spool>, std::less<>> open_;
    std::deque<FinishedGroup> finished_;
    std::deque<GroupInSink> in_sink_;
    std::size_t memory_ = 0;  ///< of the open groups
    bool is_busy_ = false;  ///< the worker thread is reading or writing a spool
    bool awaits_sink_ = false;
    std::string status_;
    std::string shown_status_;
    Worker worker_;
};

}  // namespace iolaus
