// The free cores are cut into pieces, as coarsely as the job allows. Each rank in turn narrows the best
// pieces down to the least loaded memory domain that has room for it, and then to one cache.
#include "proxy/placement/auto_binding.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace iolaus::placement {
namespace {

enum class Grain : std::uint8_t {
    core_per_thread,
    whole_cores,  ///< a rank's threads share cores, but ranks do not
    hwthreads,
};

/// From the outside in. Ranks spread over the memory domains, and pack into the caches.
constexpr std::array nested_levels = {Level::package, Level::numa, Level::l3, Level::l2};
constexpr std::size_t memory_levels = 2;

struct Piece {
    /// Less is better: a core's first thread before its second, then fast before slow, then whole before cut.
    using Grade = std::tuple<std::size_t, std::size_t, bool>;

    RangeSet cpus;
    std::size_t room = 1;  ///< for threads
    Grade grade;
    std::array<std::size_t, nested_levels.size()> domains{};
    bool is_taken = false;
};

using Pool = std::vector<Piece*>;

std::size_t room_in(const Pool& pool) {
    return std::accumulate(pool.begin(), pool.end(), std::size_t{0},
                           [](std::size_t sum, const Piece* piece) { return sum + piece->room; });
}

template <typename List, typename Test>
std::size_t index_of_first(const List& list, Test test) {
    return static_cast<std::size_t>(std::find_if(list.begin(), list.end(), test) - list.begin());
}

/// In topology order.
std::vector<Piece> cut_into_pieces(const Topology& topology, const RangeSet& held, Grain grain) {
    std::vector<Piece> pieces;
    for (const Domain& core : topology.at(Level::core)) {
        if (overlap(core.cpus, held)) continue;
        const std::uint32_t first = core.cpus.front();
        const std::size_t slowness =
            index_of_first(topology.speed_classes, [&](const RangeSet& cpus) { return cpus.contains(first); });
        Piece piece{.cpus = core.cpus, .grade = {0, slowness, !core.is_whole}};
        for (std::size_t depth = 0; depth < nested_levels.size(); ++depth) {
            piece.domains[depth] = index_of_first(topology.at(nested_levels[depth]), [&](const Domain& domain) {
                return domain.cpus.contains(first);
            });
        }
        if (grain == Grain::whole_cores) piece.room = core.cpus.size();
        if (grain != Grain::hwthreads) {
            pieces.push_back(piece);
            continue;
        }
        for (const std::uint32_t cpu : core.cpus.members()) {
            piece.cpus = {cpu};
            pieces.push_back(piece);
            ++std::get<0>(piece.grade);
        }
    }
    return pieces;
}

class PieceAssigner {
public:
    explicit PieceAssigner(std::vector<Piece>& pieces) {
        for (Piece& piece : pieces) free_.push_back(&piece);
        std::stable_sort(free_.begin(), free_.end(),
                         [](const Piece* one, const Piece* other) { return one->grade < other->grade; });
    }

    std::size_t room() const { return room_in(free_); }

    /// Empty where there is no room.
    Pool take(std::size_t threads) {
        if (room() < threads) return {};
        Pool pool = best_grades(threads);
        for (std::size_t depth = 0; depth < nested_levels.size(); ++depth) narrow(pool, depth, threads);
        pool.resize(enough_of(pool, threads));
        for (Piece* piece : pool) {
            piece->is_taken = true;
            for (std::size_t depth = 0; depth < memory_levels; ++depth) ++load_[depth][piece->domains[depth]];
        }
        std::erase_if(free_, [](const Piece* piece) { return piece->is_taken; });
        return pool;
    }

private:
    /// How many of the first pieces it takes to hold the threads.
    static std::size_t enough_of(const Pool& pool, std::size_t threads) {
        std::size_t count = 0;
        for (std::size_t room = 0; room < threads; ++count) room += pool[count]->room;
        return count;
    }

    Pool best_grades(std::size_t threads) const {
        const Piece::Grade worst = free_[enough_of(free_, threads) - 1]->grade;
        Pool pool = free_;
        std::erase_if(pool, [&](const Piece* piece) { return piece->grade > worst; });
        return pool;
    }

    /// Keeps the pieces of one domain, unless none has room.
    void narrow(Pool& pool, std::size_t depth, std::size_t threads) {
        std::map<std::size_t, std::size_t> rooms;
        for (const Piece* piece : pool) rooms[piece->domains[depth]] += piece->room;
        std::erase_if(rooms, [&](const auto& entry) { return entry.second < threads; });
        if (rooms.empty()) return;
        const auto is_better = [&](const auto& one, const auto& other) {
            if (depth >= memory_levels) return false;  // the first cache will do
            // The less loaded, and then the roomier.
            return std::pair(load_[depth][one.first], other.second) <
                   std::pair(load_[depth][other.first], one.second);
        };
        const std::size_t chosen = std::min_element(rooms.begin(), rooms.end(), is_better)->first;
        std::erase_if(pool, [&](const Piece* piece) { return piece->domains[depth] != chosen; });
    }

    Pool free_;  ///< the best first
    std::array<std::map<std::size_t, std::size_t>, memory_levels> load_;  ///< pieces taken, by level and domain
};

using ThreadCounts = std::vector<std::optional<std::uint32_t>>;
/// The widest ranks come first, while domains still have room for them.
using RanksByWidth = std::map<std::size_t, std::vector<std::size_t>, std::greater<>>;

RanksByWidth sort_by_width(const ThreadCounts& threads, std::size_t room) {
    const auto unknown = static_cast<std::size_t>(std::count(threads.begin(), threads.end(), std::nullopt));
    for (const auto& count : threads) room -= std::min<std::size_t>(room, count.value_or(0));
    const std::size_t even_share = std::max<std::size_t>(1, room / std::max<std::size_t>(1, unknown));
    RanksByWidth ranks;
    for (std::size_t rank = 0; rank < threads.size(); ++rank) {
        ranks[threads[rank].value_or(even_share)].push_back(rank);
    }
    return ranks;
}

std::optional<std::vector<RangeSet>> assign_pieces(std::vector<Piece> pieces, const ThreadCounts& threads) {
    PieceAssigner assigner(pieces);
    std::vector<RangeSet> bindings(threads.size());
    for (const auto& [width, ranks] : sort_by_width(threads, assigner.room())) {
        std::vector<Pool> shares;
        while (shares.size() < ranks.size()) {
            shares.push_back(assigner.take(width));
            if (shares.back().empty()) return std::nullopt;
        }
        std::sort(shares.begin(), shares.end());  // into topology order: neighbouring ranks talk most
        for (std::size_t i = 0; i < ranks.size(); ++i) {
            for (const Piece* piece : shares[i]) bindings[ranks[i]].add(piece->cpus);
        }
    }
    return bindings;
}

}  // namespace

std::optional<std::vector<RangeSet>> bind_automatically(const Topology& topology, const RangeSet& held,
                                                        const ThreadCounts& threads) {
    for (const Grain grain : {Grain::core_per_thread, Grain::whole_cores, Grain::hwthreads}) {
        if (auto bindings = assign_pieces(cut_into_pieces(topology, held, grain), threads)) return bindings;
    }
    return std::nullopt;
}

}  // namespace iolaus::placement
