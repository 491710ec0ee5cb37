// Carries fences through the tree: up to the lowest proxy that has all their hosts below it, and back.
#pragma once

#include "pmi/fence.hpp"
#include "tree/router.hpp"

namespace iolaus {

class FenceRelay {
public:
    using Done = std::function<void(std::string_view data)>;

    explicit FenceRelay(Router& router) : router_(router) {}

    /// `done` may be called at once.
    void enter(const std::string& name, const RangeSet& hosts, std::string data, Done done);
    void receive(const Envelope& envelope);

private:
    struct Entry {
        Fence part;
        Done done;
    };

    void gather(Fence part);
    void release(const Fence& fence);

    Router& router_;
    FenceGatherer gatherer_;
    /// Only the first of each name is under way, so no hop ever sees two rounds of one fence.
    std::map<std::string, std::deque<Entry>> entered_;
};

}  // namespace iolaus
