// An entry is a line with the item's version, and then each chunk after its length, in 8 bytes.
#include "proxy/stage/pool_cache.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "base/error.hpp"
#include "base/owned_paths.hpp"

namespace iolaus::stage {
namespace {

bool read_exactly(const Fd& file, void* buffer, std::size_t size) {
    return uninterrupted([&] { return read(file.get(), buffer, size); }) == static_cast<ssize_t>(size);
}

/// Returns no descriptor unless the file begins with `line`.
Fd open_after_line(const std::string& path, const std::string& line) {
    Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::string found(line.size(), '\0');
    return file && read_exactly(file, found.data(), found.size()) && found == line ? std::move(file) : Fd();
}

}  // namespace

std::unique_ptr<CacheEntry> CacheEntry::open(const std::string& parent, const std::string& pool_token,
                                             const Offer& offer) {
    // The pool's own proxy on this host removes the cache, with its scratch directory.
    const std::optional<std::string> owner = find_published_scratch(pool_token);
    if (!owner) return nullptr;
    const std::string directory = fmt::format("{}/{}.cache-v1", parent, owner->substr(owner->rfind('/') + 1));
    if (!add_owned_path(*owner, directory)) return nullptr;
    mkdir(directory.c_str(), S_IRWXU);
    struct stat status {};
    if (lstat(directory.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid())
        return nullptr;
    const std::string path = fmt::format("{}/{:016x}", directory, offer.origin);
    Fd lock(::open((path + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    return lock ? std::make_unique<CacheEntry>(path, std::move(lock), offer.version) : nullptr;
}

CacheEntry::CacheEntry(std::string path, Fd lock, std::uint64_t version)
    : path_(std::move(path)), lock_(std::move(lock)), version_(version) {}

CacheEntry::~CacheEntry() {
    discard();
    flock(lock_.get(), LOCK_UN);  // A child that is just being started may share the descriptor.
}

bool CacheEntry::try_lock() {
    return flock(lock_.get(), LOCK_EX | LOCK_NB) == 0;
}

void CacheEntry::wait_for_lock() {
    if (uninterrupted([this] { return flock(lock_.get(), LOCK_EX); }) != 0)
        fail_errno("cannot lock {}.lock", path_);
}

std::string CacheEntry::version_line() const {
    return fmt::format("{:016x}\n", version_);
}

bool CacheEntry::is_current() const {
    return static_cast<bool>(open_after_line(path_, version_line()));
}

void CacheEntry::replay(const std::function<void(const Chunk&)>& take) const {
    const Fd file = open_after_line(path_, version_line());
    std::string bytes;
    for (Chunk chunk; !chunk.is_last;) {
        std::uint64_t size = 0;
        const bool has_size = read_exactly(file, &size, sizeof size) && size <= 4 * chunk_bytes;
        bytes.resize(has_size ? size : 0);
        if (!has_size || !read_exactly(file, bytes.data(), size)) {
            unlink(path_.c_str());
            fail("the pool's copy {} was damaged, and has been dropped; run the job again", path_);
        }
        chunk = wire::decode<Chunk>(bytes);
        take(chunk);
    }
}

void CacheEntry::begin() {
    unlink(path_.c_str());
    partial_.reset(::open((path_ + ".part").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
    if (partial_ && write_all(partial_.get(), version_line()) != 0) discard();
}

void CacheEntry::add(const Chunk& chunk) {
    if (!partial_) return;
    const std::string bytes = wire::encode(chunk);
    const std::uint64_t size = bytes.size();
    if (write_all(partial_.get(), {reinterpret_cast<const char*>(&size), sizeof size}) != 0 ||
        write_all(partial_.get(), bytes) != 0) {
        return discard();
    }
    if (chunk.is_last && std::rename((path_ + ".part").c_str(), path_.c_str()) == 0) partial_.reset();
}

void CacheEntry::discard() {
    if (partial_) unlink((path_ + ".part").c_str());
    partial_.reset();
}

}  // namespace iolaus::stage
