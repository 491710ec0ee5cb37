// Carries fences through the tree: up to the lowest proxy that has all their hosts below it, and back.
// On the way down each proxy passes a piece on as soon as it has it, so all levels of the tree send together.
#pragma once

#include "pmi/fence.hpp"
#include "pmi/fence_data.hpp"
#include "tree/router.hpp"

namespace iolaus {

template <>
inline constexpr std::optional<Topic> topic_of<Fence> = Topic::fence;

class FenceRelay {
public:
    using Done = std::function<void(FenceData)>;

    explicit FenceRelay(Router& router) : router_(router) {}

    /// `done` may be called at once.
    void enter(const std::string& name, const RangeSet& hosts, std::string data, Done done);
    void receive(const Envelope& envelope);

private:
    struct Entry {
        Fence own_part;
        Done done;
        FenceData received;
    };

    void gather(Fence piece);
    void release(Fence piece);
    SharedBytes pass_down(Fence& piece);

    Router& router_;
    FenceGatherer gatherer_;
    /// Only the first of each name is under way, so no hop ever sees two rounds of one fence.
    std::map<std::string, std::deque<Entry>> entered_;
};

}  // namespace iolaus
