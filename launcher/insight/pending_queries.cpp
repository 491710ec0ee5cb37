#include "launcher/insight/pending_queries.hpp"

namespace iolaus::insight {

std::uint32_t PendingQueries::open(const RangeSet& hosts, Duration timeout, Done done) {
    const std::uint32_t request = ++last_request_;
    auto end = std::make_unique<Timer>(loop_, [this, request] {
        auto entry = open_.extract(request);
        entry.mapped().done(entry.mapped().answers);
    });
    end->start(hosts.empty() ? Duration() : timeout);
    open_[request] = {.answers = {.awaited = hosts}, .done = std::move(done), .end = std::move(end)};
    return request;
}

void PendingQueries::answered(std::uint32_t request, HostId host, const std::function<void(Answers&)>& add) {
    const auto found = open_.find(request);
    if (found == open_.end()) return;
    if (add) add(found->second.answers);
    stop_awaiting(found->second, host);
}

void PendingQueries::host_lost(HostId host) {
    for (auto& [request, query] : open_) stop_awaiting(query, host);
}

void PendingQueries::stop_awaiting(Query& query, HostId host) {
    query.answers.awaited.remove({host});
    if (query.answers.awaited.empty()) query.end->start(Duration());
}

}  // namespace iolaus::insight
