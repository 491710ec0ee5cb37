#include "proxy/host_output.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/text.hpp"

namespace iolaus {
namespace {

constexpr std::size_t index_of(Lane lane) {
    return static_cast<std::size_t>(lane);
}

report::Problem output_problem(bool is_stream, int error, const std::string& name) {
    if (is_stream && (error == EPIPE || error == ECONNRESET))
        return {exit_status::of_signal(SIGPIPE), fmt::format("the reader of {} has left", name)};
    return {exit_status::refused, fmt::format("cannot write to {}: {}", name, error_text(error))};
}

}  // namespace

HostOutput::HostOutput(ProxyCore& core, StdioConfig config, TreeLinks& links, Callback on_drained)
    : core_(core), config_(std::move(config)), links_(links), on_drained_(std::move(on_drained)) {}

Outlet& HostOutput::outlet(Lane lane) {
    if (core_.host_id() != root_host) return links_.uplink(lane);
    if (config_.groups_output && lane != Lane::files) return groups(lane);
    return sink(lane);
}

GroupedOutput& HostOutput::groups(Lane lane) {
    std::unique_ptr<GroupedOutput>& groups = groups_[index_of(merged(lane))];
    if (groups) return *groups;
    groups = std::make_unique<GroupedOutput>(core_.loop(), sink(lane));
    groups->on_drained = on_drained_;
    groups->on_written = [this](const std::string& group) {
        if (const auto job_number = parse_number<std::uint32_t>(split(group, '.').front()))
            core_.send(the_launcher, TreeReport(report::StreamWritten{*job_number}));
    };
    groups->on_spill_failure = [this](int error) {
        core_.say(
            fmt::format("warning: long output is printed in several pieces, since TMPDIR cannot hold it: {}",
                        error_text(error)));
    };
    groups->on_loss = [this](int error) {
        const report::Problem problem{exit_status::refused,
                                      "cannot read output back from TMPDIR: " + error_text(error)};
        core_.send(the_launcher, TreeReport(report::HostFailed{problem, true}));
    };
    return *groups;
}

void HostOutput::say(std::string_view text) {
    config_.groups_output ? groups(Lane::err).say(text) : sink(Lane::err).say(text);
}

OutputSink& HostOutput::sink(Lane lane) {
    return sink(index_of(merged(lane)));
}

OutputSink& HostOutput::sink(std::size_t index) {
    std::unique_ptr<OutputSink>& sink = sinks_[index];
    if (sink) return *sink;
    const bool is_stdout = index == index_of(Lane::out);
    const bool is_stream = is_stdout || index == index_of(Lane::err);
    if (is_stream) {
        sink = make_descriptor_sink(core_.loop(), is_stdout ? STDOUT_FILENO : STDERR_FILENO);
    } else {
        const bool is_hydras = index != local_files_index && !config_.makes_directories;
        sink = make_file_sink(core_.loop(), is_hydras ? 0600 : 0666, config_.makes_directories);
    }
    sink->on_drained = on_drained_;
    sink->on_failure = [this, is_stream, is_stdout](int error, const std::string& file) {
        std::string name = !is_stream ? file : is_stdout ? "stdout" : "stderr";
        if (core_.host_id() != root_host) name += " on " + core_.host().name;
        core_.send(the_launcher, TreeReport(report::HostFailed{output_problem(is_stream, error, name), true}));
    };
    if (wait_is_bounded_) sink->bound_wait();
    if (input_has_ended_) sink->end_input();
    return *sink;
}

bool HostOutput::may_force(const Outlet& outlet, std::size_t bytes) {
    constexpr std::size_t most_forced = 1 << 20;
    forced_bytes_ = outlet.has_room() ? 0 : forced_bytes_ + bytes;
    return forced_bytes_ <= most_forced;
}

void HostOutput::write_trace(std::string_view line) {
    if (!may_force(outlet(Lane::err), line.size())) return;
    core_.host_id() == root_host ? say(line) : outlet(Lane::err).write("", line);
}

void HostOutput::print(const command::Print& print) {
    if (config_.streams[print.to_stdout ? 0 : 1] == StreamKind::discarded) return;
    print.to_stdout ? outlet(Lane::out).write("", print.text) : say(print.text);
}

void HostOutput::resize(const command::Resize& size) {
    config_.rows = size.rows;
    config_.columns = size.columns;
}

template <typename Action>
void HostOutput::for_each_sink(Action action) const {
    for (const auto& sink : sinks_) {
        if (sink) action(*sink);
    }
}

void HostOutput::bound_wait() {
    wait_is_bounded_ = true;
    for_each_sink([](OutputSink& sink) { sink.bound_wait(); });
}

void HostOutput::end_input() {
    input_has_ended_ = true;
    for_each_sink([](OutputSink& sink) { sink.end_input(); });
}

bool HostOutput::drained() const {
    const auto is_drained = [](const auto& outlet) { return !outlet || outlet->drained(); };
    return std::all_of(groups_.begin(), groups_.end(), is_drained) &&
           std::all_of(sinks_.begin(), sinks_.end(), is_drained);
}

void HostOutput::report_abandoned_output() {
    std::uint64_t lost = 0;
    for_each_sink([&](const OutputSink& sink) { lost += sink.abandoned_bytes(); });
    if (lost > 0) core_.send(the_launcher, TreeReport(report::OutputAbandoned{lost}));
}

}  // namespace iolaus
