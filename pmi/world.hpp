// What the PMI sessions of one job on one host share: keys, barriers, and the interface to the proxy.
#pragma once

#include <functional>

#include "base/mpi_spawn.hpp"
#include "pmi/barrier.hpp"
#include "pmi/key_store.hpp"
#include "pmi/message.hpp"

namespace iolaus::pmi {

/// The name of the barrier that names no group.
constexpr const char* world_barrier = "WORLD:0";

struct WorldFacts {
    std::string name;
    std::uint32_t size = 0;
    RangeSet local_ranks;
    std::optional<std::uint32_t> universe_size;
    std::optional<std::string> parent_name;  ///< of the job that spawned it
    bool is_singleton = false;
};

/// What a world needs of its proxy.
class WorldHost {
public:
    using OnResult = std::function<void(bool succeeded)>;
    using Finding = std::function<void(std::optional<std::string>)>;

    virtual std::uint32_t app_of(RankId rank) = 0;
    /// The keys that no rank puts, such as PMI_process_mapping.
    virtual std::optional<std::string> provided_value(RankId asker, const std::string& key) = 0;

    virtual void initialised(RankId rank) = 0;
    virtual void finalized(RankId rank) = 0;
    virtual void aborted(RankId rank, int code, const std::string& stderr_tail) = 0;
    virtual void set_in_barrier(RankId rank, bool in_barrier) = 0;

    /// Enters a fence with the hosts of `members`. `done` gets the data of all of them, concatenated.
    virtual void fence(const std::string& name, const RangeSet& members, std::string data,
                       std::function<void(std::string_view)> done) = 0;
    virtual void spawn(RankId parent, SpawnRequest request, std::function<void(const SpawnResult&)> done) = 0;
    virtual void publish(const std::string& name, const std::string& port, OnResult done) = 0;
    virtual void unpublish(const std::string& name, OnResult done) = 0;
    virtual void lookup(const std::string& name, Finding done) = 0;

protected:
    ~WorldHost() = default;
};

/// It must outlive the fences that it enters. Ranks that are passed in are of this host, unless stated.
class PmiWorld {
public:
    PmiWorld(WorldFacts facts, WorldHost& host);

    const WorldFacts& facts() const { return facts_; }
    WorldHost& host() { return host_; }
    RangeSet all_ranks() const { return RangeSet::counting(0, facts_.size); }

    /// A second init with no finalize before it is a new MPI Session of the same program.
    void initialise(RankId rank);
    void finalize(RankId rank);
    /// Each of a rank's programs gets a new name, because MPICH names its shared memory after it.
    std::string store_name(RankId rank) const;
    bool is_store_name(RankId rank, const std::string& name) const;

    // These return why the key is refused, or the empty text.
    std::string_view put(RankId rank, const std::string& key, const std::string& value);
    std::string_view put_attribute(RankId rank, const std::string& key, const std::string& value);

    std::optional<std::string> get(RankId rank, const std::string& key);
    std::optional<std::string> get_attribute(RankId rank, const std::string& key) const;
    void await_attribute(RankId rank, const std::string& key, WorldHost::Finding done);

    /// All of `members`, on any hosts, enter by the same `name`.
    void enter_barrier(RankId rank, const std::string& name, const RangeSet& members,
                       LocalBarrier::Release release);
    /// A rank on any host has failed, and the others go on without it.
    void note_death(RankId rank);

private:
    struct RankState {
        std::uint32_t program = 0;  ///< how many it has finalized
        bool initialised = false;
        std::uint32_t open_barriers = 0;
    };
    struct Barrier {
        RangeSet members;
        LocalBarrier local;
    };

    Key key_for(RankId rank, const std::string& name, bool host_only) const;
    std::string dead_ranks_text() const;
    void advance(const std::string& barrier_name);
    void stand_in_for_the_dead();

    WorldFacts facts_;
    WorldHost& host_;
    std::map<RankId, RankState> ranks_;
    std::map<std::uint32_t, std::size_t> ranks_in_program_;
    KeyStore store_;
    std::multimap<Key, WorldHost::Finding> awaited_attributes_;
    std::map<std::string, Barrier> barriers_;
    std::vector<RankId> dead_;  ///< in the order of death
    RangeSet local_survivors_;
};

}  // namespace iolaus::pmi
