// One job's stdout and stderr on this host: where each rank's go, and the streams that carry them.
#pragma once

#include "base/process_table.hpp"
#include "proxy/host_output.hpp"

namespace iolaus {

/// What a rank is given as its descriptors 0, 1 and 2. They are closed once it has them.
struct RankStdio {
    std::array<int, 3> numbers = {-1, -1, -1};
    std::vector<Fd> owned;
    Fd keyboard;  ///< our end of an interactive rank's terminal, to write its input to
};

struct OutputUsage {
    std::uint64_t bytes = 0;
    Duration paused{};  ///< how long output waited for a slow reader
};

class JobOutput {
public:
    /// `on_closed` is called when the last stream has closed.
    JobOutput(ProxyCore& core, HostOutput& host, const LocalJob& job, Callback on_closed);

    /// How many of our descriptors each rank takes.
    std::size_t descriptors_per_rank() const { return are_one() ? 1 : 2; }
    /// Opens the files that a lone rank writes itself, if it has any. This may block. Throws Error.
    void open_own_files();
    void connect(const LocalRank& rank, RankStdio& stdio);
    void keep_lines_whole() { forwarder_.keep_lines_whole(true); }
    /// Reads what the rank has written, so that its last output comes before the report of its death.
    void read_now(const LocalRank& rank);
    /// Sends text on the rank's behalf to where its stderr goes.
    void write_stderr(const LocalRank& rank, std::string_view text);
    /// Each with its newline. Where stdout and stderr share a pipe, they are the last lines of both.
    std::string last_lines_of_stderr(const LocalRank& rank) const;
    /// Gives the ranks' terminals the size that mpiexec's has now.
    void resize();
    OutputUsage usage(const LocalRank& rank) const;
    /// How many streams have carried any output.
    std::uint32_t used_streams() const;

    void close_when_empty();
    bool streams_closed() const { return forwarder_.all_closed(); }
    /// The processes, among these, that hold a rank's stream open.
    report::StillWaiting holders(const std::vector<Process>& processes) const;

private:
    using Streams = std::array<RankStream*, 2>;

    bool are_one() const;
    Streams streams_of(const LocalRank& rank) const;
    OutputRoute route_for(const LocalRank& rank, std::size_t stream);
    void open_stream(const LocalRank& rank, std::size_t stream, RankStdio& stdio);

    ProxyCore& core_;
    HostOutput& host_;
    const LocalJob& job_;
    const OutputSettings& settings_;
    std::array<Fd, 2> own_files_;
    Forwarder forwarder_;
    std::vector<Streams> streams_;  ///< by local index, for the ranks that have been connected
};

}  // namespace iolaus
