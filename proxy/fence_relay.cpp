#include "proxy/fence_relay.hpp"

#include <utility>

namespace iolaus {
namespace {

/// As for_next_hop, but with room for the address, whose addition would otherwise double the body's memory.
Envelope envelope_of_piece(const Fence& piece) {
    constexpr std::size_t usual_header_and_address = 256;
    Envelope envelope{.topic = Topic::fence, .to = next_hop};
    envelope.body.reserve(piece.name.size() + piece.data.size() + usual_header_and_address);
    wire::put(envelope.body, piece);
    return envelope;
}

}  // namespace

void FenceRelay::enter(const std::string& name, const RangeSet& hosts, std::string data, Done done) {
    std::deque<Entry>& rounds = entered_[name];
    rounds.push_back(
        {.own_part =
             {.name = name, .hosts = hosts, .arrived = 1, .sender = router_.self(), .data = std::move(data)},
         .done = std::move(done)});
    if (rounds.size() == 1) gather(std::move(rounds.front().own_part));
}

void FenceRelay::receive(const Envelope& envelope) {
    auto piece = envelope.open<Fence>();
    if (piece.goes_down()) return release(std::move(piece));
    gather(std::move(piece));
}

void FenceRelay::gather(Fence piece) {
    std::optional<FenceGatherer::Sum> sum = gatherer_.add(piece, router_.hosts());
    if (!sum) return;
    std::string().swap(piece.data);  // This host's own part comes whole, and may be large.
    for (std::string& data : sum->pieces) {
        const bool is_last = &data == &sum->pieces.back();
        Fence next{.name = piece.name,
                   .hosts = piece.hosts,
                   .arrived = sum->arrived,
                   .sender = router_.self(),
                   .is_last = is_last,
                   .data = std::move(data)};
        if (next.goes_down()) {
            release(std::move(next));
        } else {
            router_.pass_up(envelope_of_piece(next));
        }
    }
}

void FenceRelay::release(Fence piece) {
    SharedBytes data = pass_down(piece);
    const auto rounds = entered_.find(piece.name);
    if (rounds == entered_.end() || !piece.hosts.contains(router_.self())) return;
    Entry& entry = rounds->second.front();
    entry.received.push_back(std::move(data));
    if (!piece.is_last) return;

    entry.done(std::move(entry.received));
    rounds->second.pop_front();
    if (rounds->second.empty()) {
        entered_.erase(rounds);
    } else {
        gather(std::move(rounds->second.front().own_part));
    }
}

/// Returns the piece's data. This host and its children share one copy of it.
SharedBytes FenceRelay::pass_down(Fence& piece) {
    if (piece.hosts.intersection(router_.hosts()).size() <= (piece.hosts.contains(router_.self()) ? 1 : 0))
        return SharedBytes::holding(std::move(piece.data));
    Envelope envelope = envelope_of_piece(piece);
    const std::size_t start = envelope.body.size() - piece.data.size();
    const Message sent = router_.pass_down(piece.hosts, std::move(envelope));
    return {sent, std::string_view(*sent).substr(start, piece.data.size())};
}

}  // namespace iolaus
