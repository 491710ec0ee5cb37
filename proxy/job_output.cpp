#include "proxy/job_output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <span>

#include "base/files.hpp"
#include "base/text.hpp"
#include "iofwd/terminal.hpp"

namespace iolaus {
namespace {

constexpr std::size_t out_stream = 0;
constexpr std::size_t err_stream = 1;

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

JobOutput::JobOutput(ProxyCore& core, HostOutput& host, const LocalJob& job, Callback on_closed)
    : core_(core),
      host_(host),
      job_(job),
      settings_(job.plan.settings.output),
      forwarder_(core.loop(), host.forwarder_pool()) {
    forwarder_.on_all_closed = std::move(on_closed);
    forwarder_.keep_lines_whole(job.plan.parent || job.plan.size() > 1);
}

/// Streams that end in one place share a pipe, which keeps their order.
bool JobOutput::are_one() const {
    const auto& files = settings_.file_patterns;
    const bool one_file =
        files[out_stream] == files[err_stream] && files[out_stream].find("%s") == std::string::npos;
    const bool reach_streams = files[out_stream].empty() || settings_.also_to_streams;
    return settings_.merge_stderr ||
           (settings_.directory.empty() && settings_.label.find("%s") == std::string::npos && one_file &&
            (!reach_streams || host_.config().streams_are_one));
}

OutputRoute JobOutput::route_for(const LocalRank& rank, std::size_t stream) {
    const StdioConfig& config = host_.config();
    OutputRoute route{
        .label = settings_.label,
        .values = {.rank = rank.id,
                   .job = number_of(job_.plan.id),
                   .proxy = core_.host_id() - std::min(core_.host_id(), config.first_numbered_proxy),
                   .host = core_.host().name,
                   .stream = stream == out_stream ? "stdout" : "stderr",
                   .launched = std::chrono::system_clock::time_point(config.launched)}};
    if (settings_.only_from && !settings_.only_from->contains(rank.id)) return route;
    std::string file = settings_.file_patterns[stream];
    if (!settings_.directory.empty()) {
        file = fmt::format("{}/{}%r.{}", escape_pattern(settings_.directory), job_.plan.parent ? "%g." : "",
                           stream == out_stream ? "out" : "err");
        if (attempt_of(job_.plan.id) > 0) host_.local_files().keep_existing_files();
        route.targets.push_back({&host_.local_files(), file});
    } else if (!file.empty() && file != "/dev/null") {
        route.targets.push_back({&host_.outlet(Lane::files), file});
    }
    if ((file.empty() || settings_.also_to_streams) && config.streams[stream] != StreamKind::discarded) {
        route.targets.push_back({.outlet = &host_.outlet(stream == out_stream ? Lane::out : Lane::err),
                                 .file = config.groups_output ? "%g.%r" : "",
                                 .is_group = config.groups_output});
    }
    return route;
}

void JobOutput::open_own_files() {
    if (settings_.own_files_name.empty()) return;
    for (const std::size_t stream : {out_stream, err_stream}) {
        const std::string path = fmt::format("{}/{}.{}", settings_.directory, settings_.own_files_name,
                                             stream == out_stream ? "out" : "err");
        own_files_[stream] = open_to_write(path, O_WRONLY | O_TRUNC, 0666);
        if (!own_files_[stream]) fail_errno("cannot write to {}", path);
    }
}

void JobOutput::connect(const LocalRank& rank, RankStdio& stdio) {
    streams_.resize(rank.local_index + 1);
    open_stream(rank, out_stream, stdio);
    if (are_one()) {
        stdio.numbers[STDERR_FILENO] = stdio.numbers[STDOUT_FILENO];
    } else {
        open_stream(rank, err_stream, stdio);
    }
}

void JobOutput::open_stream(const LocalRank& rank, std::size_t stream, RankStdio& stdio) {
    if (own_files_[stream]) {
        stdio.numbers[STDOUT_FILENO + stream] = stdio.owned.emplace_back(std::move(own_files_[stream])).get();
        return;
    }
    OutputRoute route = route_for(rank, stream);
    if (route.targets.empty()) return;  // the rank gets /dev/null itself
    // Create the file even if the rank writes nothing, or an earlier job's file could be mistaken for it.
    if (!settings_.directory.empty() || names_directories(settings_.file_patterns[stream])) route.deliver("");

    const StdioConfig& config = host_.config();
    const bool is_interactive = config.interactive() && stream == out_stream;
    const JobSettings& settings = job_.plan.settings;
    const bool takes_keyboard =
        is_interactive && settings.stdin_route == StdinRoute::relayed && settings.stdin_ranks.contains(rank.id);
    route.is_interactive = takes_keyboard;
    route.keeps_last_bytes = (stream == err_stream || are_one()) && job_.plan.size() > 1 && !takes_keyboard;
    const bool needs_terminal = takes_keyboard || (settings_.unbuffered && stream == out_stream);
    std::optional<Pipe> ends;
    // Named files and groups are not read as they are written, so they need no terminal.
    if (needs_terminal || (config.streams[stream] == StreamKind::terminal && route.targets.back().file.empty()))
        ends =
            make_pseudo_terminal({config.rows, config.columns}, is_interactive ? config.interactive_modes : "");
    if (needs_terminal && !ends) fail_errno("cannot open a pseudo-terminal");
    if (takes_keyboard) {
        stdio.numbers[STDIN_FILENO] = ends->write.get();
        stdio.keyboard = duplicate(ends->read.get());
    }
    const StreamSource::Kind kind = ends ? StreamSource::terminal : StreamSource::pipe;
    if (!ends) ends = make_pipe();
    set_nonblocking(ends->read);
    streams_[rank.local_index][stream] = &forwarder_.add(std::move(ends->read), kind, std::move(route));
    stdio.numbers[STDOUT_FILENO + stream] = stdio.owned.emplace_back(std::move(ends->write)).get();
}

JobOutput::Streams JobOutput::streams_of(const LocalRank& rank) const {
    return rank.local_index < streams_.size() ? streams_[rank.local_index] : Streams{};
}

void JobOutput::read_now(const LocalRank& rank) {
    for (RankStream* stream : streams_of(rank)) {
        if (stream != nullptr) stream->read_now();
    }
}

void JobOutput::write_stderr(const LocalRank& rank, std::string_view text) {
    const OutputRoute route = route_for(rank, settings_.merge_stderr ? out_stream : err_stream);
    if (route.targets.empty() || !host_.may_force(*route.targets.back().outlet, text.size())) return;
    std::string scratch;
    route.deliver(LineAssembler().release(text, expand_pattern(route.label, route.values), scratch));
}

std::string JobOutput::last_lines_of_stderr(const LocalRank& rank) const {
    constexpr std::size_t most_lines = 10;
    const RankStream* stream = streams_of(rank)[are_one() ? out_stream : err_stream];
    if (stream == nullptr || stream->last_bytes().empty()) return "";
    const std::string& kept = stream->last_bytes();
    std::vector<std::string_view> lines =
        split(std::string_view(kept).substr(0, kept.find_last_not_of("\r\n") + 1), '\n');
    if (stream->bytes() > kept.size() && lines.size() > 1) lines.erase(lines.begin());  // its start is missing
    std::string text;
    for (const std::string_view line : std::span(lines).last(std::min(lines.size(), most_lines))) {
        // A progress bar redraws its line after each carriage return.
        const std::string_view shown = line.substr(0, line.find_last_not_of('\r') + 1);
        text.append(shown.substr(shown.rfind('\r') + 1)) += '\n';
    }
    return text;
}

void JobOutput::resize() {
    for (const RankStream& stream : forwarder_.streams()) {
        if (stream.source().is_open())
            set_window_size(stream.source().fd(), {host_.config().rows, host_.config().columns});
    }
}

OutputUsage JobOutput::usage(const LocalRank& rank) const {
    OutputUsage usage;
    for (const RankStream* stream : streams_of(rank)) {
        if (stream == nullptr) continue;
        usage.bytes += stream->bytes();
        usage.paused = std::max(usage.paused, stream->paused());
    }
    return usage;
}

std::uint32_t JobOutput::used_streams() const {
    const auto is_used = [](const RankStream& stream) { return stream.bytes() > 0; };
    return static_cast<std::uint32_t>(std::ranges::count_if(forwarder_.streams(), is_used));
}

void JobOutput::close_when_empty() {
    for (RankStream& stream : forwarder_.streams()) stream.close_when_empty();
}

report::StillWaiting JobOutput::holders(const std::vector<Process>& processes) const {
    std::map<std::string, RankId> owners;
    for (const LocalRank& rank : job_.ranks) {
        for (const RankStream* stream : streams_of(rank)) {
            if (stream != nullptr && stream->source().is_open())
                owners[stream->source().writers_name()] = rank.id;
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

}  // namespace iolaus
