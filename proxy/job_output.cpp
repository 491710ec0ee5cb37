#include "proxy/job_output.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "base/text.hpp"
#include "iofwd/terminal.hpp"

namespace iolaus {
namespace {

constexpr std::size_t out_stream = 0;
constexpr std::size_t err_stream = 1;

/// Nobody can be expected to have made a directory for each rank.
bool names_directories(const std::string& pattern) {
    const std::size_t slash = pattern.rfind('/');
    return slash != std::string::npos && pattern.find('%') < slash;
}

report::Problem output_problem(Lane lane, int error, const std::string& file) {
    const std::string name = lane == Lane::files ? file : lane == Lane::out ? "stdout" : "stderr";
    if (lane != Lane::files && (error == EPIPE || error == ECONNRESET)) {
        return {exit_status::of_signal(SIGPIPE), fmt::format("the reader of {} has left", name)};
    }
    return {exit_status::refused, fmt::format("cannot write to {}: {}", name, error_text(error))};
}

std::set<std::string> open_files_of(pid_t pid) {
    std::set<std::string> names;
    const std::string directory = fmt::format("/proc/{}/fd/", pid);
    for (const std::string& number : list_directory(directory)) {
        std::array<char, 64> name{};
        if (readlink((directory + number).c_str(), name.data(), name.size() - 1) > 0) names.insert(name.data());
    }
    return names;
}

}  // namespace

JobOutput::JobOutput(ProxyCore& core, const StdioConfig& stdio_config, TreeLinks& links, Callback advance)
    : core_(core),
      settings_(core.settings().output),
      stdio_config_(stdio_config),
      links_(links),
      advance_(std::move(advance)),
      forwarder_(core.loop()) {
    forwarder_.on_all_closed = advance_;
}

Outlet& JobOutput::outlet(Lane lane) {
    const bool ends_here =
        core_.host_id() == root_host || (lane == Lane::files && !settings_.directory.empty());
    return ends_here ? sink(lane) : links_.uplink(lane);
}

OutputSink& JobOutput::sink(Lane lane) {
    if (lane == Lane::err && stdio_config_.streams_are_one) lane = Lane::out;
    std::unique_ptr<OutputSink>& sink = sinks_[static_cast<std::size_t>(lane)];
    if (sink) return *sink;
    if (lane == Lane::files) {
        const bool makes_directories =
            std::any_of(settings_.file_patterns.begin(), settings_.file_patterns.end(), names_directories);
        const bool is_hydras = settings_.directory.empty() && !makes_directories;
        sink = make_file_sink(core_.loop(), is_hydras ? 0600 : 0666, makes_directories);
    } else {
        sink = make_descriptor_sink(core_.loop(), lane == Lane::out ? STDOUT_FILENO : STDERR_FILENO);
    }
    sink->on_drained = advance_;
    sink->on_failure = [this, lane](int error, const std::string& file) {
        const bool is_remote = core_.host_id() != root_host;
        const std::string place = is_remote ? fmt::format("{} on {}", file, core_.host().name) : file;
        core_.send(the_launcher, Report(report::Failed{output_problem(lane, error, place), true}));
    };
    if (wait_is_bounded_) sink->bound_wait();
    if (winding_up_) sink->wind_up();
    return *sink;
}

void JobOutput::prepare(const LocalJob& job) {
    if (job.plan.id == 0) first_working_host_ = job.plan.layout.hosts().front();
    forwarder_.keep_lines_whole(job.plan.id > 0 || job.plan.size() > 1);
    if (settings_.directory.empty() || job.ranks.empty()) return;
    errno = make_directories(settings_.directory);
    if (errno != 0 || access((settings_.directory + "/.").c_str(), W_OK) != 0) {
        fail_errno("cannot write to the folder {}", settings_.directory);
    }
}

/// Streams that end in one place share a pipe, which keeps their order.
bool JobOutput::are_one() const {
    const auto& files = settings_.file_patterns;
    const bool one_file =
        files[out_stream] == files[err_stream] && files[out_stream].find("%s") == std::string::npos;
    const bool reach_streams = files[out_stream].empty() || settings_.also_to_streams;
    return settings_.merge_stderr ||
           (settings_.directory.empty() && settings_.label.find("%s") == std::string::npos && one_file &&
            (!reach_streams || stdio_config_.streams_are_one));
}

OutputRoute JobOutput::route_for(const LocalRank& rank, std::size_t stream) {
    const JobId job = rank.job.plan.id;
    OutputRoute route{.label = settings_.label,
                      .values = {.rank = rank.id,
                                 .job = job,
                                 .proxy = core_.host_id() - std::min(core_.host_id(), first_working_host_),
                                 .host = core_.host().name,
                                 .stream = stream == out_stream ? "stdout" : "stderr",
                                 .launched = std::chrono::system_clock::time_point(stdio_config_.launched)}};
    if (settings_.only_from && !settings_.only_from->contains(rank.id)) return route;
    std::string file = settings_.file_patterns[stream];
    if (!settings_.directory.empty()) {
        file = fmt::format("{}/{}%r.{}", escape_pattern(settings_.directory), job == 0 ? "" : "%g.",
                           stream == out_stream ? "out" : "err");
    }
    if (!file.empty() && file != "/dev/null") route.targets.push_back({&outlet(Lane::files), file});
    if ((file.empty() || settings_.also_to_streams) && stdio_config_.streams[stream] != StreamKind::discarded) {
        route.targets.push_back({&outlet(stream == out_stream ? Lane::out : Lane::err), ""});
    }
    return route;
}

void JobOutput::connect(const LocalRank& rank, RankStdio& stdio) {
    open_stream(rank, out_stream, stdio);
    if (are_one()) {
        stdio.numbers[STDERR_FILENO] = stdio.numbers[STDOUT_FILENO];
    } else {
        open_stream(rank, err_stream, stdio);
    }
}

void JobOutput::open_stream(const LocalRank& rank, std::size_t stream, RankStdio& stdio) {
    OutputRoute route = route_for(rank, stream);
    if (route.targets.empty()) return;  // the rank gets /dev/null itself
    if (!settings_.directory.empty() || names_directories(settings_.file_patterns[stream]))
        route.deliver("");  // or an earlier job's file would pass for a silent rank's

    std::optional<Pipe> ends;
    const bool takes_over = stdio_config_.interactive() && stream == out_stream;
    if (stdio_config_.streams[stream] == StreamKind::terminal && route.targets.back().file.empty()) {
        ends = make_pseudo_terminal({stdio_config_.rows, stdio_config_.columns},
                                    takes_over ? stdio_config_.interactive_modes : "");
    }
    if (takes_over && rank.job.plan.id == 0) {
        if (!ends) fail_errno("cannot open a pseudo-terminal");
        stdio.numbers[STDIN_FILENO] = ends->write.get();
        stdio.keyboard = duplicate(ends->read.get());
    }
    const StreamSource::Kind kind = ends ? StreamSource::terminal : StreamSource::pipe;
    if (!ends) ends = make_pipe();
    set_nonblocking(ends->read);
    streams_[&rank][stream] = &forwarder_.add(std::move(ends->read), kind, std::move(route));
    stdio.numbers[STDOUT_FILENO + stream] = stdio.owned.emplace_back(std::move(ends->write)).get();
}

void JobOutput::read_now(const LocalRank& rank) {
    for (RankStream* stream : streams_[&rank]) {
        if (stream != nullptr) stream->read_now();
    }
}

/// Text from a writer that cannot be paused may overfill an outlet a little, and is then dropped.
bool JobOutput::may_force(const Outlet& outlet, std::size_t bytes) {
    constexpr std::size_t most_forced = 1 << 20;
    forced_bytes_ = outlet.has_room() ? 0 : forced_bytes_ + bytes;
    return forced_bytes_ <= most_forced;
}

void JobOutput::write_trace(std::string_view line) {
    if (!may_force(outlet(Lane::err), line.size())) return;
    core_.host_id() == root_host ? sink(Lane::err).say(line) : outlet(Lane::err).write("", line);
}

void JobOutput::write_stderr(const LocalRank& rank, std::string_view text) {
    const OutputRoute route = route_for(rank, settings_.merge_stderr ? out_stream : err_stream);
    if (route.targets.empty() || !may_force(*route.targets.back().outlet, text.size())) return;
    std::string scratch;
    route.deliver(LineAssembler().release(text, expand_pattern(route.label, route.values), scratch));
}

void JobOutput::print(const command::Print& print) {
    if (stdio_config_.streams[print.to_stdout ? out_stream : err_stream] == StreamKind::discarded) return;
    print.to_stdout ? sink(Lane::out).write("", print.text) : sink(Lane::err).say(print.text);
}

void JobOutput::resize(const command::Resize& size) {
    stdio_config_.rows = size.rows;
    stdio_config_.columns = size.columns;
    for (const RankStream& stream : forwarder_.streams()) {
        if (stream.source().is_open()) set_window_size(stream.source().fd(), {size.rows, size.columns});
    }
}

OutputUsage JobOutput::usage(const LocalRank& rank) const {
    OutputUsage usage;
    const auto found = streams_.find(&rank);
    if (found == streams_.end()) return usage;
    for (const RankStream* stream : found->second) {
        if (stream == nullptr) continue;
        usage.bytes += stream->bytes();
        usage.paused = std::max(usage.paused, stream->paused());
    }
    return usage;
}

void JobOutput::close_when_empty() {
    for (RankStream& stream : forwarder_.streams()) stream.close_when_empty();
}

report::StillWaiting JobOutput::holders(const std::vector<Process>& processes) const {
    std::map<std::string, RankId> owners;
    for (const auto& [rank, streams] : streams_) {
        for (const RankStream* stream : streams) {
            if (stream != nullptr && stream->source().is_open())
                owners[stream->source().writers_name()] = rank->id;
        }
    }
    report::StillWaiting waiting{.for_output = true};
    for (const Process& process : processes) {
        for (const std::string& name : open_files_of(process.pid)) {
            const auto owner = owners.find(name);
            if (owner == owners.end()) continue;
            waiting.ranks.add(owner->second);
            waiting.processes.push_back(
                fmt::format("{} (pid {} on {})", process.name, process.pid, core_.host().name));
            break;
        }
    }
    return waiting;
}

template <typename Action>
void JobOutput::for_each_sink(Action action) const {
    for (const auto& sink : sinks_) {
        if (sink) action(*sink);
    }
}

void JobOutput::bound_wait() {
    wait_is_bounded_ = true;
    for_each_sink([](OutputSink& sink) { sink.bound_wait(); });
}

void JobOutput::wind_up() {
    winding_up_ = true;
    for_each_sink([](OutputSink& sink) { sink.wind_up(); });
}

bool JobOutput::drained() const {
    return std::all_of(sinks_.begin(), sinks_.end(), [](const auto& sink) { return !sink || sink->drained(); });
}

void JobOutput::report_abandoned_output() {
    std::uint64_t lost = 0;
    for_each_sink([&](const OutputSink& sink) { lost += sink.abandoned_bytes(); });
    if (lost > 0) core_.send(the_launcher, Report(report::OutputAbandoned{lost}));
}

}  // namespace iolaus
