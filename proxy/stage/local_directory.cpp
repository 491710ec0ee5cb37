#include "proxy/stage/local_directory.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/owned_paths.hpp"
#include "base/text.hpp"
#include "tree/stage/tree_reader.hpp"

namespace iolaus::stage {
namespace {

constexpr std::string_view other_directory_advice = "set IOLAUS_STAGE_DIR to another directory";

std::string choose_parent(const std::string& asked, const Environment& login) {
    if (!asked.empty()) return asked;
    if (std::string own = login.get("IOLAUS_STAGE_DIR").value_or(""); own.starts_with('/')) return own;
    // A scheduler may pass on the launch host's TMPDIR, which need not exist here.
    const std::string temporary = login.get("TMPDIR").value_or("");
    return temporary.starts_with('/') && access(temporary.c_str(), W_OK | X_OK) == 0 ? temporary : "/tmp";
}

std::uint64_t free_bytes_in(const std::string& path) {
    struct statvfs status {};
    if (statvfs(path.c_str(), &status) != 0) fail_errno("cannot use {}", path);
    // A tmpfs without a limit has no blocks.
    return status.f_blocks == 0 ? UINT64_MAX : std::uint64_t{status.f_bavail} * status.f_frsize;
}

}  // namespace

std::string LocalDirectory::create(const OpenDirectory& order, const Environment& login,
                                   const std::string& scratch) {
    if (!path_.empty()) return path_;
    parent_ = choose_parent(order.parent, login);
    while (parent_.size() > 1 && parent_.ends_with('/')) parent_.pop_back();
    const std::string path = fmt::format("{}/{}{}", parent_, order.prefix, random_token(4));
    if (!add_owned_path(scratch, path, order.has_results ? results_name : ""))
        fail_errno("cannot write to {}", scratch);
    if (mkdir(path.c_str(), S_IRWXU) != 0 ||
        (order.has_results && mkdir((path + "/" + results_name).c_str(), S_IRWXU) != 0)) {
        fail("cannot make a directory in {}: {}; {}", parent_, error_text(errno), other_directory_advice);
    }
    return path_ = path;
}

void LocalDirectory::check_file_system() const {
    const std::uint64_t needed = offer_.bytes + offer_.later_bytes;
    if (const std::uint64_t available = free_bytes_in(path_); available < needed) {
        fail("not enough space in {}: {} is needed, and {} is free; {}", parent_, size_text(needed),
             size_text(available), other_directory_advice);
    }
    if (!offer_.is_program) return;
    if (struct statvfs status{}; statvfs(path_.c_str(), &status) == 0 && (status.f_flag & ST_NOEXEC) != 0)
        fail("no program can run from {}, which is mounted noexec; {}", parent_, other_directory_advice);
    if (parent_.find_first_of(":;$") != std::string::npos)
        fail("LD_LIBRARY_PATH cannot name {}, for its ':', ';' or '$'; {}", parent_, other_directory_advice);
}

Answer::Kind LocalDirectory::consider(const Offer& offer) {
    abandon_transfer();
    offer_ = offer;
    // An earlier transfer of this item may have been withdrawn half way.
    for (const std::string& name : offer.names) {
        if (path_.empty() || !is_single_name(name)) wire::malformed();
        remove_path(path_ + "/" + name);
    }
    if (!pool_token_.empty()) cache_ = CacheEntry::open(parent_, pool_token_, offer);
    if (cache_ && free_bytes_in(path_) < offer.bytes + offer.later_bytes) cache_->trim_cache(0);
    check_file_system();
    writer_.emplace(path_, "new");
    awaits_cache_ = cache_ && (!cache_->try_lock() || cache_->is_current());
    return awaits_cache_ ? Answer::Kind::cached : want_data();
}

Answer::Kind LocalDirectory::take_from_cache() {
    awaits_cache_ = false;
    cache_->wait_for_lock();
    if (!cache_->is_current()) return want_data();
    cache_->replay([this](const Chunk& chunk) { writer_->write(chunk); });
    abandon_transfer();
    return Answer::Kind::stored;
}

Answer::Kind LocalDirectory::want_data() {
    // The cache takes at most a third of the space, which leaves room for this job's copy and the next job's.
    const std::uint64_t allowed = cache_ ? free_bytes_in(path_) / 3 + cache_->cache_bytes() / 3 : 0;
    if (allowed < offer_.bytes + offer_.later_bytes) cache_.reset();
    if (cache_) {
        cache_->begin();
        cache_->trim_cache(allowed - offer_.bytes);
    }
    return Answer::Kind::wanted;
}

std::optional<Answer::Kind> LocalDirectory::write(const Data& data) {
    if (!writer_ || data.transfer != offer_.transfer) return std::nullopt;
    writer_->write(data.chunk);
    if (cache_) cache_->add(data.chunk);
    if (!data.chunk.is_last) return Answer::Kind::written;
    abandon_transfer();
    return Answer::Kind::stored;
}

void LocalDirectory::abandon_transfer() {
    writer_.reset();
    cache_.reset();
    awaits_cache_ = false;
}

}  // namespace iolaus::stage
