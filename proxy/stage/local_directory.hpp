// IOLAUS_LOCAL_DIR, and the item that is being received into it. It can block, so it is for a worker thread.
#pragma once

#include "base/environment.hpp"
#include "proxy/stage/pool_cache.hpp"
#include "tree/stage/tree_writer.hpp"

namespace iolaus::stage {

/// Its functions throw Error.
class LocalDirectory {
public:
    /// `pool_token` is empty outside a pool.
    explicit LocalDirectory(std::string pool_token) : pool_token_(std::move(pool_token)) {}

    /// It is removed with the directory `scratch`, except for results. Returns its path.
    std::string create(const OpenDirectory& order, const Environment& login, const std::string& scratch);

    /// Never waits for another job. If it answers `cached`, call take_from_cache() next.
    Answer::Kind consider(const Offer& offer);
    /// Waits for the job that is filling the cache. The item is `wanted` after all if that job gives up.
    Answer::Kind take_from_cache();
    /// Returns nothing for a chunk of a transfer that has failed or was withdrawn.
    std::optional<Answer::Kind> write(const Data& data);
    void abandon_transfer();

    bool awaits_cache() const { return awaits_cache_; }

private:
    void check_file_system() const;
    Answer::Kind want_data();

    std::string pool_token_;
    std::string parent_;
    std::string path_;

    Offer offer_;
    std::optional<TreeWriter> writer_;
    std::unique_ptr<CacheEntry> cache_;
    bool awaits_cache_ = false;
};

}  // namespace iolaus::stage
