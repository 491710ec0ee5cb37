#include "proxy/fence_relay.hpp"

#include <utility>

namespace iolaus {

template <>
inline constexpr std::optional<Topic> topic_of<Fence> = Topic::fence;

void FenceRelay::enter(const std::string& name, const RangeSet& hosts, std::string data, Done done) {
    std::deque<Entry>& rounds = entered_[name];
    rounds.push_back({{.name = name, .hosts = hosts, .arrived = 1, .data = std::move(data)}, std::move(done)});
    if (rounds.size() == 1) gather(std::move(rounds.front().part));
}

void FenceRelay::receive(const Envelope& envelope) {
    auto fence = envelope.open<Fence>();
    fence.arrived == fence.hosts.size() ? release(fence) : gather(std::move(fence));
}

void FenceRelay::gather(Fence part) {
    const std::optional<Fence> sum = gatherer_.add(std::move(part), router_.hosts());
    if (!sum) return;
    sum->arrived == sum->hosts.size() ? release(*sum) : router_.pass_up(for_next_hop(*sum));
}

void FenceRelay::release(const Fence& fence) {
    if (fence.hosts.intersection(router_.hosts()).size() > (fence.hosts.contains(router_.self()) ? 1 : 0)) {
        router_.pass_down(fence.hosts, for_next_hop(fence));
    }
    const auto rounds = entered_.find(fence.name);
    if (rounds == entered_.end() || !fence.hosts.contains(router_.self())) return;
    rounds->second.front().done(fence.data);
    rounds->second.pop_front();
    if (rounds->second.empty()) {
        entered_.erase(rounds);
    } else {
        gather(std::move(rounds->second.front().part));
    }
}

}  // namespace iolaus
