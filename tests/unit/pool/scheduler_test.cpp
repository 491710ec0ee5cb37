#include <gmock/gmock.h>

#include <random>

#include "launcher/pool/slot_scheduler.hpp"

namespace iolaus::pool {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class PoolScheduler : public testing::Test {
protected:
    void add_hosts(std::initializer_list<HostCapacity> capacities) {
        HostId id = 0;
        for (const HostCapacity& capacity : capacities) pool.add_host(id++, capacity);
    }

    LeaseId start(const ResourceRequest& resources, LeaseId parent = 0) {
        const LeaseId id = pool.submit(resources, parent);
        EXPECT_THAT(pool.schedule(), ElementsAre(id));
        return id;
    }

    LeaseId queue(const ResourceRequest& resources, LeaseId parent = 0) {
        const LeaseId id = pool.submit(resources, parent);
        EXPECT_THAT(pool.schedule(), IsEmpty());
        return id;
    }

    std::vector<LeaseId> end(LeaseId id) {
        pool.release(id);
        return pool.schedule();
    }

    /// "HOST:SLOTS", and "/GPUS" if it has any.
    std::string where(LeaseId id) const {
        std::string text;
        for (const Share& share : pool.leases().at(id).shares) {
            text += (text.empty() ? "" : " ") + std::to_string(share.host) + ":" + share.slots.text();
            if (!share.gpus.empty()) text += "/" + share.gpus.text();
        }
        return text;
    }

    SlotScheduler pool;
};

TEST_F(PoolScheduler, UsesAsFewHostsAsPossibleAndTheTightestFit) {
    add_hosts({{4}, {2}, {4}});
    EXPECT_EQ(where(start({2})), "1:0-1");
    EXPECT_EQ(where(start({1})), "0:0");
    EXPECT_EQ(where(start({6})), "2:0-3 0:1-2");
}

TEST_F(PoolScheduler, ARankTakesAsManySlotsAsItsCpusNeed) {
    add_hosts({{.slots = 4, .cpus_per_slot = 2}});
    EXPECT_EQ(where(start({.ranks = 1, .cpus_per_rank = 3})), "0:0-1");
    EXPECT_EQ(where(start({.ranks = 2, .cpus_per_rank = 2})), "0:2-3");
}

TEST_F(PoolScheduler, AShapeMayMoveUnlessItIsPinned) {
    add_hosts({{2}, {2}, {2}});
    const LeaseId first = start({2});
    const LeaseId pinned = queue({.ranks = 1, .shape = {{0, 1}}, .is_pinned = true});
    EXPECT_EQ(where(start({.ranks = 2, .shape = {{0, 1}, {1, 1}}})), "1:0 2:0");
    EXPECT_THAT(end(first), ElementsAre(pinned));
}

TEST_F(PoolScheduler, SmallJobsPassALargeOneButDoNotStarveIt) {
    add_hosts({{2}});
    const LeaseId long_job = start({1});
    const LeaseId large = queue({2});
    for (int passes = 0; passes < 4; ++passes) end(start({1}));
    const LeaseId small = queue({1});
    EXPECT_THAT(end(long_job), ElementsAre(large));
    EXPECT_THAT(end(large), ElementsAre(small));
}

TEST_F(PoolScheduler, AJobThatWaitsForGpusLeavesIdleSlotsToOthers) {
    add_hosts({{.slots = 4, .gpus = 2}});
    const LeaseId first = start({.ranks = 1, .gpus_per_rank = 1});
    const LeaseId second = queue({.ranks = 1, .gpus_per_rank = 2});
    for (int passes = 0; passes < 50; ++passes) end(start({1}));
    queue({.ranks = 1, .gpus_per_rank = 1});
    EXPECT_THAT(end(first), ElementsAre(second));
    EXPECT_EQ(where(second), "0:0/0-1");
}

TEST_F(PoolScheduler, AJobLargerThanThePoolWaitsForAllOfIt) {
    add_hosts({{2}, {1}});
    EXPECT_FALSE(pool.fits({4}));
    const LeaseId small = start({1});
    const LeaseId large = queue({4});
    EXPECT_THAT(end(small), ElementsAre(large));
    EXPECT_EQ(where(large), "0:0-1 1:0");
}

TEST_F(PoolScheduler, ALoneRankGivesItsSlotUpToAnyJob) {
    add_hosts({{2}});
    const LeaseId other = start({1});
    const LeaseId task = start({1});
    const LeaseId later = queue({1});
    const LeaseId child = pool.submit({2}, task);
    EXPECT_THAT(pool.schedule(), ElementsAre(later));
    end(other);
    EXPECT_THAT(end(later), ElementsAre(child));
    end(child);
    EXPECT_EQ(pool.table().count_slots(Offer::free), 1U);
}

TEST_F(PoolScheduler, AJobOfSeveralRanksLendsOnlyToChildren) {
    add_hosts({{2}});
    const LeaseId outer = start({2});
    const LeaseId later = queue({1});
    const LeaseId child = start({1}, outer);
    const LeaseId grandchild = start({2}, child);
    for (const LeaseId id : {grandchild, child}) EXPECT_THAT(end(id), IsEmpty());
    EXPECT_THAT(end(outer), ElementsAre(later));
}

TEST_F(PoolScheduler, ALostHostEndsOnlyTheWaitOfJobsThatNameIt) {
    add_hosts({{2}, {2}});
    const LeaseId running = start({4});
    const LeaseId flexible = queue({4});
    const LeaseId pinned = queue({.ranks = 1, .shape = {{1, 1}}, .is_pinned = true});
    EXPECT_THAT(pool.remove_host(1), ElementsAre(pinned));
    pool.release(pinned);
    EXPECT_THAT(end(running), ElementsAre(flexible));
    EXPECT_EQ(where(flexible), "0:0-1");
}

TEST_F(PoolScheduler, JobsWaitForAHostThatMayReturn) {
    add_hosts({{2}});
    EXPECT_THAT(pool.remove_host(0, /*may_return=*/true), IsEmpty());
    const LeaseId job = queue({2});
    pool.add_host(0, {2});
    EXPECT_THAT(pool.schedule(), ElementsAre(job));
}

TEST_F(PoolScheduler, KeepsSlotsBusyOnAMixOfSizes) {
    add_hosts({{4}, {4}, {4}, {4}});
    std::mt19937 random(1);
    constexpr std::array<std::uint32_t, 8> sizes = {1, 1, 1, 2, 2, 3, 4, 8};
    for (int job = 0; job < 400; ++job) pool.submit({sizes[random() % sizes.size()]});
    std::multimap<std::uint64_t, LeaseId> ends;
    std::uint64_t now = 0;
    std::uint64_t busy = 0;
    while (!pool.leases().empty()) {
        for (const LeaseId id : pool.schedule()) {
            const std::uint64_t milliseconds = 950 + random() % 100;
            busy += milliseconds * pool.leases().at(id).resources.ranks;
            ends.emplace(now + milliseconds, id);
        }
        const auto next = ends.extract(ends.begin());
        now = next.key();
        pool.release(next.mapped());
    }
    EXPECT_GE(100 * busy, 95 * 16 * now);
}

/// A job that has children waits for them, so some job without any must be running whenever one waits.
TEST_F(PoolScheduler, RandomNestingNeverDeadlocks) {
    add_hosts({{.slots = 3, .gpus = 1}, {2}, {.slots = 4, .gpus = 2}});
    std::mt19937 random(1);
    const auto any_request = [&] {
        return ResourceRequest{static_cast<std::uint32_t>(random() % 3 == 0 ? 1 + random() % 10 : 1),
                               static_cast<std::uint32_t>(1 + random() % 5 / 4),
                               static_cast<std::uint32_t>(random() % 6 / 5)};
    };
    for (int step = 0; step < 5000 || !pool.leases().empty(); ++step) {
        if (step < 5000 && pool.leases().size() < 20) pool.submit(any_request());
        pool.schedule();
        std::vector<LeaseId> active;
        for (const auto& [id, lease] : pool.leases()) {
            if (lease.is_granted && lease.children == 0) active.push_back(id);
        }
        ASSERT_FALSE(active.empty()) << "at step " << step;
        const LeaseId chosen = active[random() % active.size()];
        if (step < 5000 && random() % 4 == 0) {
            for (auto count = 1 + random() % 2; count > 0; --count) pool.submit(any_request(), chosen);
        } else {
            pool.release(chosen);
        }
    }
    EXPECT_EQ(pool.table().count_slots(Offer::free), 9U);
}

}  // namespace
}  // namespace iolaus::pool
