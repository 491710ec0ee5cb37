// Decides where each rank's stdout and stderr go, and owns the ways there.
#pragma once

#include <unordered_map>

#include "base/process_table.hpp"
#include "iofwd/forwarder.hpp"
#include "iofwd/sink.hpp"
#include "proxy/service.hpp"
#include "proxy/tree_links.hpp"

namespace iolaus {

/// What a rank is given as its descriptors 0, 1 and 2. They are closed once it has them.
struct RankStdio {
    std::array<int, 3> numbers = {-1, -1, -1};
    std::vector<Fd> owned;
    Fd keyboard;  ///< our end of an interactive rank's terminal, to write its input to
};

class JobOutput {
public:
    /// `advance` is called when streams close or sinks drain.
    JobOutput(ProxyCore& core, const StdioConfig& stdio_config, TreeLinks& links, Callback advance);

    /// The sink, on the launch host; elsewhere the way to the parent.
    Outlet& outlet(Lane lane);
    /// Throws Error where the job's output has no place to go.
    void prepare(const LocalJob& job);
    /// How many of our descriptors each rank takes.
    std::size_t descriptors_per_rank() const { return are_one() ? 1 : 2; }
    void connect(const LocalRank& rank, RankStdio& stdio);
    /// So that a rank's last words come before the news of its death.
    void read_now(const LocalRank& rank);
    void write_stderr(const LocalRank& rank, std::string_view text);
    void write_trace(std::string_view line);
    void print(const command::Print& print);
    void resize(const command::Resize& size);
    OutputUsage usage(const LocalRank& rank) const;

    void close_when_empty();
    void close_streams() { forwarder_.streams().clear(); }
    bool streams_closed() const { return forwarder_.all_closed(); }
    /// The processes, among these, that hold a rank's stream open.
    report::StillWaiting holders(const std::vector<Process>& processes) const;

    void bound_wait();
    void wind_up();
    bool drained() const;
    /// Tells mpiexec of output that was dropped because its reader stalled.
    void report_abandoned_output();

private:
    OutputSink& sink(Lane lane);
    bool are_one() const;
    bool may_force(const Outlet& outlet, std::size_t bytes);
    OutputRoute route_for(const LocalRank& rank, std::size_t stream);
    void open_stream(const LocalRank& rank, std::size_t stream, RankStdio& stdio);
    template <typename Action>
    void for_each_sink(Action action) const;

    ProxyCore& core_;
    const OutputSettings& settings_;
    StdioConfig stdio_config_;
    TreeLinks& links_;
    Callback advance_;
    HostId first_working_host_ = 0;  ///< Hydra numbers only the proxies that have ranks
    bool wait_is_bounded_ = false;
    bool winding_up_ = false;
    std::size_t forced_bytes_ = 0;  ///< written on ranks' behalf since an outlet last had room
    std::array<std::unique_ptr<OutputSink>, lane_count> sinks_;  ///< made on first use
    Forwarder forwarder_;
    std::unordered_map<const LocalRank*, std::array<RankStream*, 2>> streams_;
};

}  // namespace iolaus
