// The outlets that all jobs on this host share: sinks, or the link to the parent.
#pragma once

#include "iofwd/forwarder.hpp"
#include "iofwd/grouped_output.hpp"
#include "proxy/service.hpp"
#include "proxy/tree_links.hpp"

namespace iolaus {

class HostOutput {
public:
    /// `on_drained` is called whenever a sink has written all that it holds.
    HostOutput(ProxyCore& core, StdioConfig config, TreeLinks& links, Callback on_drained);

    const StdioConfig& config() const { return config_; }
    ForwarderPool& forwarder_pool() { return forwarder_pool_; }
    /// The sink, on the launch host; elsewhere the way to the parent. A group is named JOB_NUMBER.RANK.
    Outlet& outlet(Lane lane);
    /// For the files of --output-dir, which this host writes itself.
    OutputSink& local_files() { return sink(local_files_index); }

    /// Whether text whose source cannot be paused may be written. It may overfill an outlet a little.
    bool may_force(const Outlet& outlet, std::size_t bytes);
    void write_trace(std::string_view line);
    void print(const command::Print& print);
    void show_status(const std::string& text) { groups(Lane::err).show_status(text); }
    void resize(const command::Resize& size);

    void bound_wait();
    void end_input();
    bool drained() const;
    /// Tells mpiexec of output that was dropped because its reader stalled.
    void report_abandoned_output();

private:
    static constexpr std::size_t local_files_index = lane_count;

    /// The lane whose sink takes this one's output.
    Lane merged(Lane lane) const { return lane == Lane::err && config_.streams_are_one ? Lane::out : lane; }
    GroupedOutput& groups(Lane lane);
    void say(std::string_view text);
    OutputSink& sink(Lane lane);
    OutputSink& sink(std::size_t index);
    template <typename Action>
    void for_each_sink(Action action) const;

    ProxyCore& core_;
    StdioConfig config_;
    TreeLinks& links_;
    Callback on_drained_;
    bool wait_is_bounded_ = false;
    bool input_has_ended_ = false;
    std::size_t forced_bytes_ = 0;  ///< written on ranks' behalf since an outlet last had room
    std::array<std::unique_ptr<OutputSink>, lane_count + 1> sinks_;  ///< by lane; made on first use
    std::array<std::unique_ptr<GroupedOutput>, lane_count>
        groups_;  ///< in front of the sinks, if output is grouped
    ForwarderPool forwarder_pool_;
};

}  // namespace iolaus
