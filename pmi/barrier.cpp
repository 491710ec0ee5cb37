#include "pmi/barrier.hpp"

#include <algorithm>

namespace iolaus::pmi {

void LocalBarrier::enter(RankId rank, Release release) {
    auto round = std::find_if(rounds_.begin(), rounds_.end(),
                              [&](const Round& open) { return open.missing.contains(rank); });
    if (round == rounds_.end()) round = rounds_.insert(round, {.missing = members_});
    round->missing.remove({rank});
    round->waiters.push_back(std::move(release));
}

void LocalBarrier::exclude(RankId rank) {
    members_.remove({rank});
    for (Round& round : rounds_) round.missing.remove({rank});
}

std::optional<std::vector<LocalBarrier::Release>> LocalBarrier::take_full_round() {
    if (rounds_.empty() || !rounds_.front().missing.empty()) return std::nullopt;
    std::vector<Release> waiters = std::move(rounds_.front().waiters);
    rounds_.pop_front();
    return waiters;
}

}  // namespace iolaus::pmi
