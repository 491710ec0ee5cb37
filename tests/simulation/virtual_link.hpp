// Stands in for tree/link.hpp: the same frames, over a simulated network.
#pragma once

#include <utility>

#include "tests/simulation/kernel.hpp"
#include "tree/frames.hpp"

namespace iolaus::simulation {

class VirtualLink {
public:
    VirtualLink(Process& process, const Costs& costs, FrameReader::Deliver deliver, Callback on_end);

    /// Call it in this end's process.
    void connect(VirtualLink& peer);
    bool is_connected() const { return peer_ != nullptr; }
    FrameWriter& writer() { return writer_; }
    void flush();
    void close();
    bool heard() { return std::exchange(heard_, false); }

private:
    void transmit(Callback arrival);
    void receive(std::string_view bytes);

    Process& process_;
    const Costs& costs_;
    FrameReader::Deliver deliver_;
    Callback on_end_;
    FrameWriter writer_;
    FrameReader reader_;
    VirtualLink* peer_ = nullptr;
    Duration last_arrival_{};
    bool flush_is_due_ = false;
    bool heard_ = false;
};

}  // namespace iolaus::simulation
