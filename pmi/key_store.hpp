// The keys of one job, as one host knows them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "base/ranges.hpp"

namespace iolaus::pmi {

constexpr std::size_t longest_key = 64;
/// Clients cut a longer value into pieces, and each piece costs its readers a round trip.
constexpr std::size_t longest_value = 16384;
/// What the ranks of one host may put in all. An MPI library needs about 4 KB a host.
constexpr std::size_t store_capacity = 64 << 20;

struct Key {
    /// A rank's script may run MPI programs in turn. Each has keys of its own.
    std::uint32_t program = 0;
    bool host_only = false;  ///< a node attribute of PMI-2
    std::string name;

    IOLAUS_FIELDS(program, host_only, name)
    bool operator<(const Key& other) const { return fields() < other.fields(); }
};

/// A put is seen on this host at once, and on others when a barrier has carried it there.
class KeyStore {
public:
    /// The keys of a job on one host need not be carried anywhere.
    explicit KeyStore(bool has_other_hosts = true) : has_other_hosts_(has_other_hosts) {}

    /// Returns the reason if the key is refused, and otherwise an empty string.
    std::string_view put(RankId writer, const Key& key, const std::string& value);
    std::optional<std::string> get(const Key& key) const;

    /// For a barrier of some ranks: what they have put that not all hosts know.
    std::string updates_of(const RangeSet& writers) const;
    /// For a barrier of all ranks, after which these keys need not be sent again.
    std::string take_updates();
    /// Stores the new keys of any number of hosts, given as one joined string.
    void merge(std::string_view updates);

    void forget_programs_before(std::uint32_t program);

private:
    struct Entry {
        std::string value;
        std::size_t charge = 0;  ///< against the capacity
    };

    using Table = std::unordered_map<std::string, Entry>;

    Table& table_for(const Key& key) { return tables_[{key.program, key.host_only}]; }
    const Entry* find(const Key& key) const;

    bool has_other_hosts_;
    std::map<std::pair<std::uint32_t, bool>, Table> tables_;
    std::map<Key, RankId> unshared_;  ///< with their writers
    std::size_t charged_ = 0;
};

}  // namespace iolaus::pmi
