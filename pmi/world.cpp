#include "pmi/world.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace iolaus::pmi {

PmiWorld::PmiWorld(WorldFacts facts, WorldHost& host)
    : facts_(std::move(facts)),
      host_(host),
      store_(facts_.local_ranks.size() < facts_.size),
      local_survivors_(facts_.local_ranks) {
    for (const RankId rank : facts_.local_ranks.members()) ranks_[rank] = {};
    ranks_in_program_[0] = ranks_.size();
}

void PmiWorld::initialise(RankId rank) {
    if (!std::exchange(ranks_.at(rank).initialised, true)) host_.initialised(rank);
}

void PmiWorld::finalize(RankId rank) {
    RankState& state = ranks_.at(rank);
    if (!std::exchange(state.initialised, false)) return;
    if (--ranks_in_program_[state.program] == 0) ranks_in_program_.erase(state.program);
    ++ranks_in_program_[++state.program];
    store_.forget_programs_before(ranks_in_program_.begin()->first);
    host_.finalized(rank);
}

std::string PmiWorld::store_name(RankId rank) const {
    const std::uint32_t program = ranks_.at(rank).program;
    return program == 0 ? facts_.name : fmt::format("{}.{}", facts_.name, program);
}

bool PmiWorld::is_store_name(RankId rank, const std::string& name) const {
    // A singleton uses the name that it invented before it had a server.
    return facts_.is_singleton || name == facts_.name || name == store_name(rank);
}

Key PmiWorld::key_for(RankId rank, const std::string& name, bool host_only) const {
    return {ranks_.at(rank).program, host_only, name};
}

std::string_view PmiWorld::put(RankId rank, const std::string& key, const std::string& value) {
    if (key.starts_with("PMI_")) return "key is reserved";
    return store_.put(rank, key_for(rank, key, false), value);
}

std::string_view PmiWorld::put_attribute(RankId rank, const std::string& key, const std::string& value) {
    const Key attribute = key_for(rank, key, true);
    const std::string_view refusal = store_.put(rank, attribute, value);
    if (!refusal.empty()) return refusal;
    while (const auto waiter = awaited_attributes_.extract(attribute)) waiter.mapped()(value);
    return {};
}

std::optional<std::string> PmiWorld::get(RankId rank, const std::string& key) {
    if (auto value = store_.get(key_for(rank, key, false))) return value;
    if (key == "PMI_dead_processes") return dead_ranks_text();
    return host_.provided_value(rank, key);
}

std::optional<std::string> PmiWorld::get_attribute(RankId rank, const std::string& key) const {
    return store_.get(key_for(rank, key, true));
}

void PmiWorld::await_attribute(RankId rank, const std::string& key, WorldHost::Finding done) {
    const auto value = get_attribute(rank, key);
    if (value || key.size() > longest_key) return done(value);
    awaited_attributes_.emplace(key_for(rank, key, true), std::move(done));
}

void PmiWorld::enter_barrier(RankId rank, const std::string& name, const RangeSet& members,
                             LocalBarrier::Release release) {
    if (!barriers_.contains(name)) {
        barriers_.emplace(name, Barrier{members, LocalBarrier(members.intersection(local_survivors_))});
    }
    if (ranks_.at(rank).open_barriers++ == 0) host_.set_in_barrier(rank, true);
    barriers_.at(name).local.enter(rank, [this, rank, release = std::move(release)] {
        if (--ranks_.at(rank).open_barriers == 0) host_.set_in_barrier(rank, false);
        release();
    });
    advance(name);
}

void PmiWorld::advance(const std::string& barrier_name) {
    Barrier& barrier = barriers_.at(barrier_name);
    while (auto waiters = barrier.local.take_full_round()) {
        std::string updates =
            barrier.members.size() == facts_.size ? store_.take_updates() : store_.updates_of(barrier.members);
        host_.fence(barrier_name, barrier.members, std::move(updates),
                    [this, waiters = std::move(*waiters)](std::string_view all_updates) {
                        store_.merge(all_updates);
                        for (const auto& release : waiters) release();
                    });
    }
    if (barrier.local.is_idle()) barriers_.erase(barrier_name);
}

void PmiWorld::note_death(RankId rank) {
    if (std::find(dead_.begin(), dead_.end(), rank) != dead_.end()) return;
    dead_.push_back(rank);
    if (!local_survivors_.contains(rank)) return;
    local_survivors_.remove({rank});

    std::vector<std::string> names;
    for (auto& [name, barrier] : barriers_) {
        barrier.local.exclude(rank);
        names.push_back(name);
    }
    for (const std::string& name : names) advance(name);
    if (local_survivors_.empty() && facts_.local_ranks.size() < facts_.size) stand_in_for_the_dead();
}

// Survivors on other hosts still wait for this one, as in MPI_Finalize, so it stays in the job's barrier.
void PmiWorld::stand_in_for_the_dead() {
    if (dead_.size() == facts_.size) return;
    host_.fence(world_barrier, all_ranks(), store_.take_updates(),
                [this](std::string_view /*updates*/) { stand_in_for_the_dead(); });
}

std::string PmiWorld::dead_ranks_text() const {
    std::vector<std::string> numbers;
    numbers.reserve(dead_.size());
    for (const RankId rank : dead_) numbers.push_back(std::to_string(rank));
    return join(numbers, ",");
}

}  // namespace iolaus::pmi
