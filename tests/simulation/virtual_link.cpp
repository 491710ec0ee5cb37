#include "tests/simulation/virtual_link.hpp"

namespace iolaus::simulation {

VirtualLink::VirtualLink(Process& process, const Costs& costs, FrameReader::Deliver deliver, Callback on_end)
    : process_(process), costs_(costs), deliver_(std::move(deliver)), on_end_(std::move(on_end)) {
    writer_.on_queued = [this] {
        if (!std::exchange(flush_is_due_, true)) process_.defer([this] { flush(); });
    };
}

void VirtualLink::connect(VirtualLink& peer) {
    peer_ = &peer;
    peer.peer_ = this;
    for (VirtualLink* end : {this, &peer}) end->process_.at_exit([end] { end->close(); });
    flush();
}

// Bytes on their way stay charged to the sender, as if its socket had no buffer.
void VirtualLink::flush() {
    flush_is_due_ = false;
    while (is_connected() && !writer_.idle()) {
        std::string bytes;
        while (bytes.size() < 2 * largest_frame && !writer_.idle()) {
            const Frame frame = writer_.take();
            bytes.append(frame.header).append(frame.payload);
        }
        process_.spend(costs_.byte * bytes.size());
        transmit([peer = peer_, bytes = std::move(bytes)] { peer->receive(bytes); });
    }
}

void VirtualLink::close() {
    if (!is_connected()) return;
    transmit([peer = peer_] {
        if (std::exchange(peer->peer_, nullptr) != nullptr) peer->on_end_();
    });
    peer_ = nullptr;
}

void VirtualLink::transmit(Callback arrival) {
    if (process_.cut_off || peer_->process_.cut_off) return;
    last_arrival_ = std::max(last_arrival_, process_.now() + costs_.latency);
    peer_->process_.post_at(last_arrival_, std::move(arrival));
}

void VirtualLink::receive(std::string_view bytes) {
    heard_ = true;
    process_.spend(costs_.byte * bytes.size());
    reader_.feed(bytes, [this](Lane lane, std::string message) {
        process_.spend(costs_.message);
        if (is_connected()) deliver_(lane, std::move(message));
    });
}

}  // namespace iolaus::simulation
