#include "launcher/stage/broadcast.hpp"

#include <algorithm>

namespace iolaus::stage {
namespace {

/// How many chunks the slowest host may be behind. This bounds the memory of mpiexec and of every proxy.
constexpr std::size_t broadcast_window = 8;

}  // namespace

Broadcast::Broadcast(LauncherCore& core, std::shared_ptr<const Item> item, const RangeSet& hosts, TransferId id,
                     std::uint64_t later_bytes, Callback on_change)
    : core_(core),
      item_(std::move(item)),
      id_(id),
      on_change_(std::move(on_change)),
      unanswered_(hosts),
      unfinished_(hosts),
      worker_(core.loop()) {
    Offer offer{.transfer = id,
                .origin = std::hash<std::string>()(item_->path) + (item_->is_program ? 1 : 0),
                .version = item_->summary.version,
                .bytes = item_->summary.bytes,
                .later_bytes = later_bytes,
                .is_program = item_->is_program};
    for (const Source& source : item_->sources) offer.names.push_back(source.name);
    core_.send_to_each(hosts, std::nullopt, Command(offer));
}

Broadcast::~Broadcast() {
    if (!core_.live_hosts().empty()) core_.send_to_each(unfinished_, std::nullopt, Command(Withdraw{}));
}

void Broadcast::receive(HostId host, const Answer& answer) {
    if (answer.transfer != id_ || !unfinished_.contains(host)) return;
    unanswered_.remove({host});
    if (answer.kind == Answer::Kind::wanted) wanting_.add(host);
    if (answer.kind == Answer::Kind::written || answer.kind == Answer::Kind::stored) {
        const auto oldest =
            std::ranges::find_if(in_flight_, [host](const RangeSet& hosts) { return hosts.contains(host); });
        if (oldest != in_flight_.end()) oldest->remove({host});
    }
    if (answer.kind == Answer::Kind::stored) {
        stored_.add(host);
        receivers_.remove({host});
        unfinished_.remove({host});
    }
    advance();
}

void Broadcast::receive(HostId host, const Failed& failed) {
    if (failed.transfer != id_) return;
    unanswered_.remove({host});
    refusals_.add(host, {exit_status::refused, fmt::format("cannot stage {}: {}", item_->path, failed.cause)});
    advance();
}

void Broadcast::advance() {
    on_change_();
    if (error_ || !unanswered_.empty()) return;
    if (!refusals_.empty()) {
        error_ = refusals_.describe(core_.hosts());
        return;
    }
    while (!in_flight_.empty() && in_flight_.front().empty()) in_flight_.pop_front();
    if (receivers_.empty() && !wanting_.empty()) {
        receivers_ = std::exchange(wanting_, {});
        reader_ = std::make_shared<TreeReader>(item_->sources);
        bytes_sent_ = 0;
    }
    if (reader_ && !is_reading_ && in_flight_.size() < broadcast_window) read_chunk();
}

void Broadcast::read_chunk() {
    struct ReadChunk {
        Envelope envelope;
        std::uint64_t bytes = 0;
        bool is_last = false;
    };
    const auto result = std::make_shared<ReadChunk>();
    const auto read = [result, reader = reader_, id = id_] {
        Chunk chunk = reader->read();
        result->bytes = bytes_in(chunk);
        result->is_last = chunk.is_last;
        result->envelope = make_envelope(listed_hosts, DataMessage(Data{id, std::move(chunk)}));
    };
    is_reading_ = true;
    run_catching(worker_, read, [this, result](const std::optional<Error>& error) {
        is_reading_ = false;
        if (error) {
            error_ = error;
            return on_change_();
        }
        if (result->is_last) reader_.reset();
        bytes_sent_ += result->bytes;
        in_flight_.push_back(receivers_);
        result->envelope.hosts = receivers_;
        core_.post(std::move(result->envelope));
        advance();
    });
}

RangeSet Broadcast::slowest() const {
    return !unanswered_.empty() || in_flight_.empty() ? unanswered_ : in_flight_.front();
}

}  // namespace iolaus::stage
