#include "launcher/stage/stage_out.hpp"

#include "base/files.hpp"
#include "base/text.hpp"
#include "tree/stage/tree_reader.hpp"

namespace iolaus::stage {
namespace {

// Together these bound the memory of mpiexec and of every proxy.
constexpr std::size_t hosts_at_once = 4;
constexpr std::size_t chunks_per_host = 3;

}  // namespace

StageOut::StageOut(LauncherCore& core, ProgressLine& progress)
    : core_(core),
      progress_(progress),
      stall_timer_(
          core.loop(), core.options().settings.host_timeout,
          [this] { abandon("copying stood still for " + stall_timer_.limit_text()); },
          [this] { return steps_; }),
      worker_(core.loop()) {
    stall_timer_.outlast_heartbeats();
}

void StageOut::receive(HostId host, const Report& report) {
    if (const auto* failed = std::get_if<Failed>(&report); failed != nullptr && copies_.contains(host))
        settle(host, failed->cause);
    if (!std::holds_alternative<ResultsReady>(report)) return;
    // No rank ran on a host that is not expected. It is told to keep its results, which are none.
    if (abandoned_ || !expected_.contains(host)) return settle(host, abandoned_.value_or(""));
    waiting_.push_back(host);
    start_copies();
}

void StageOut::start_copies() {
    for (; !waiting_.empty() && copies_.size() < hosts_at_once; waiting_.pop_front()) {
        copies_.try_emplace(waiting_.front());
        for (std::size_t credit = 0; credit < chunks_per_host; ++credit)
            core_.send(waiting_.front(), Command(SendResults{}));
    }
    if (!copies_.empty()) return stall_timer_.start();
    stall_timer_.stop();
    progress_.erase();
}

void StageOut::receive(HostId host, const Envelope& data) {
    const auto copy = copies_.find(host);
    if (copy == copies_.end()) return;
    if (++copy->second.unwritten > chunks_per_host) return settle(host, "it sent more than it was asked for");
    const auto chunk = std::make_shared<Chunk>();
    const std::shared_ptr<Destination> destination = copy->second.destination;
    const auto write = [chunk, destination, body = data.body, directory = core_.options().stage.results,
                        name = core_.hosts().at(host).name] {
        if (std::exchange(destination->has_failed, true)) return;  // The flag stays set if writing throws.
        *chunk = std::move(std::get<Data>(wire::decode<DataMessage>(body)).chunk);
        if (!destination->writer) {
            make_directories(directory);  // If this fails, the writer says why.
            destination->writer.emplace(directory, name);
        }
        destination->writer->write(*chunk);
        destination->has_failed = chunk->is_last;
    };
    run_catching(worker_, write, [this, host, chunk, destination](const std::optional<Error>& error) {
        ++steps_;
        if (!copies_.contains(host)) return;
        if (error) return settle(host, error->what());
        bytes_ += bytes_in(*chunk);
        progress_.show(bytes_, [this] {
            return fmt::format("copied {} of results; {} to go", size_text(bytes_),
                               counted(expected_.size(), "host"));
        });
        if (!chunk->is_last) {
            --copies_.at(host).unwritten;
            return core_.send(host, Command(SendResults{}));
        }
        if (first_renamed_.empty()) first_renamed_ = destination->writer->first_renamed();
        renamed_count_ += destination->writer->renamed_count();
        settle(host, std::nullopt);
    });
}

void StageOut::settle(HostId host, const std::optional<std::string>& problem) {
    if (core_.live_hosts().contains(host)) core_.send(host, Command(ResultsSettled{!problem}));
    if (const auto expected = expected_.extract(host); expected && problem)
        left_behind_.push_back({host, expected.mapped(), *problem});
    // Closing files can block too.
    if (const auto copy = copies_.extract(host))
        worker_.run([destination = copy.mapped().destination] { destination->writer.reset(); }, nullptr);
    std::erase(waiting_, host);
    start_copies();
}

void StageOut::host_lost(HostId host) {
    if (expected_.contains(host)) settle(host, "the host was lost");
}

void StageOut::abandon(const std::string& cause) {
    if (copies_.empty()) return;
    abandoned_ = cause;
    for (const HostId host : std::exchange(waiting_, {})) settle(host, cause);
    while (!copies_.empty()) settle(copies_.begin()->first, cause);
}

void StageOut::conclude() {
    if (renamed_count_ > 0) {
        core_.say(fmt::format("warning: --stage-out added the host's name to {} whose name was taken, as in {}",
                              counted(renamed_count_, "result"), printable(first_renamed_)));
    }
    for (const auto& [host, results] : expected_) left_behind_.push_back({host, results, "its proxy ended"});
    std::vector<std::string> failures;
    for (const LeftBehind& left : left_behind_) {
        const std::string& name = core_.hosts().at(left.host).name;
        const std::string line =
            printable(fmt::format("cannot copy the results of {}: {}; they stay in {}:{}/{}", name, left.cause,
                                  name, left.results.directory, results_name));
        left.results.attempt == attempt_ ? failures.push_back(line) : core_.say("warning: " + line);
    }
    if (!failures.empty()) throw Error(join(failures, "\n"));
}

}  // namespace iolaus::stage
