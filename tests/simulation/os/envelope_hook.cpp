// Every message that a process of ours receives passes through here, by the linker's --wrap.
#include "proxy/fence_relay.hpp"
#include "tests/simulation/os/kernel.hpp"

namespace iolaus::simulation {
namespace {

/// Charges for storing a fence's data, or withholds the data from a host that is not sampled.
void receive_fence_piece(Node& node, Envelope& envelope) {
    auto piece = envelope.open<Fence>();
    if (!piece.goes_down()) return;
    const RangeSet& sampled = kernel().sampled_hosts;
    if (sampled.empty() || sampled.contains(node.index)) {
        node.fence_bytes += piece.data.size();
        if (!piece.is_last) return;
        kernel().largest_fence = std::max(kernel().largest_fence, node.fence_bytes);
        spend(for_bytes(kernel().costs.stored_kib, std::exchange(node.fence_bytes, 0)));
    } else if (piece.is_last) {
        piece.data.clear();
        envelope.body = wire::encode(piece);
    } else {
        envelope.topic = Topic::file_data;  // No simulated service takes this topic.
    }
}

}  // namespace

Envelope real_unpack_envelope(std::string message) asm("__real_" IOLAUS_UNPACK_ENVELOPE);
Envelope unpack_and_note_envelope(std::string message) asm("__wrap_" IOLAUS_UNPACK_ENVELOPE);

Envelope unpack_and_note_envelope(std::string message) {
    Envelope envelope = real_unpack_envelope(std::move(message));
    spend(kernel().costs.message);
    const Charging nobody(nullptr);
    Process* receiver = current_process();
    if (receiver == nullptr) return envelope;
    if (kernel().on_envelope) kernel().on_envelope(*receiver, envelope);
    if (envelope.topic == Topic::fence) receive_fence_piece(receiver->node, envelope);
    return envelope;
}

}  // namespace iolaus::simulation
