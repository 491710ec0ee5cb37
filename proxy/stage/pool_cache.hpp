// A pool keeps the chunks of each item that a host has received, so that later jobs there need not be sent it.
// Each job unpacks its own copy, so it cannot change another's. It can block, so use it on a worker thread.
#pragma once

#include <functional>
#include <memory>

#include "base/fd.hpp"
#include "tree/stage/messages.hpp"

namespace iolaus::stage {

/// One item's place in the cache. The job that holds its lock either reads it or fills it.
/// The cache only saves time, so a failure to fill it is not reported.
class CacheEntry {
public:
    /// Null if the pool cannot keep a cache under `parent`.
    static std::unique_ptr<CacheEntry> open(const std::string& parent, const std::string& pool_token,
                                            const Offer& offer);
    CacheEntry(std::string directory, Fd locks, const Offer& offer);
    ~CacheEntry();

    bool try_lock();
    void wait_for_lock();

    bool is_current() const;
    /// Throws Error.
    void replay(const std::function<void(const Chunk&)>& take) const;
    /// Drops an older version, and begins this one.
    void begin();
    /// The entry is current once the last chunk has been added.
    void add(const Chunk& chunk);

    /// The size of the whole cache.
    std::uint64_t cache_bytes() const;
    /// Drops other entries that are not in use, the least recently used first, until the cache is this small.
    void trim_cache(std::uint64_t most_bytes) const;

private:
    std::string version_line() const;
    void discard();

    std::string directory_;
    std::string path_;
    Fd locks_;
    std::uint64_t origin_;
    std::uint64_t version_;
    Fd partial_;
};

}  // namespace iolaus::stage
