// An entry is a line with the item's version, and then each chunk after its length, in 8 bytes.
// Its lock is one byte of a file that all entries share, so an entry that is dropped leaves no file behind.
#include "proxy/stage/pool_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdio>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/owned_paths.hpp"

namespace iolaus::stage {
namespace {

/// Every job that adds an entry looks at all the others.
constexpr std::size_t most_cache_entries = 1000;

bool lock_entry(const Fd& locks, std::uint64_t origin, int command, short type = F_WRLCK) {
    struct flock byte {};
    byte.l_type = type;
    byte.l_start = static_cast<off_t>(origin >> 2);
    byte.l_len = 1;
    return uninterrupted([&] { return fcntl(locks.get(), command, &byte); }) == 0;
}

struct CachedFile {
    std::string path;
    std::uint64_t origin = 0;
    std::uint64_t bytes = 0;
    std::pair<time_t, long> last_used;
};

/// Whole entries and partial ones.
std::vector<CachedFile> list_cache(const std::string& directory) {
    std::vector<CachedFile> files;
    for (const std::string& name : list_directory(directory)) {
        CachedFile file{fmt::format("{}/{}", directory, name)};
        struct stat status {};
        if (std::from_chars(name.data(), name.data() + name.size(), file.origin, 16).ec != std::errc() ||
            stat(file.path.c_str(), &status) != 0) {
            continue;
        }
        file.bytes = static_cast<std::uint64_t>(status.st_size);
        file.last_used = {status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
        files.push_back(std::move(file));
    }
    return files;
}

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
    Fd locks(::open((directory + "/locks").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    const bool has_locks = locks && lock_entry(locks, offer.origin, F_OFD_GETLK);
    return has_locks ? std::make_unique<CacheEntry>(directory, std::move(locks), offer) : nullptr;
}

CacheEntry::CacheEntry(std::string directory, Fd locks, const Offer& offer)
    : directory_(std::move(directory)),
      path_(fmt::format("{}/{:016x}", directory_, offer.origin)),
      locks_(std::move(locks)),
      origin_(offer.origin),
      version_(offer.version) {}

CacheEntry::~CacheEntry() {
    discard();
    // A child that is just being started may share the descriptor.
    lock_entry(locks_, origin_, F_OFD_SETLK, F_UNLCK);
}

bool CacheEntry::try_lock() {
    return lock_entry(locks_, origin_, F_OFD_SETLK);
}

void CacheEntry::wait_for_lock() {
    if (!lock_entry(locks_, origin_, F_OFD_SETLKW)) fail_errno("cannot lock {}", path_);
}

std::string CacheEntry::version_line() const {
    return fmt::format("{:016x}\n", version_);
}

bool CacheEntry::is_current() const {
    return static_cast<bool>(open_after_line(path_, version_line()));
}

void CacheEntry::replay(const std::function<void(const Chunk&)>& take) const {
    const Fd file = open_after_line(path_, version_line());
    futimens(file.get(), nullptr);  // If this fails, the entry is only dropped sooner.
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

std::uint64_t CacheEntry::cache_bytes() const {
    std::uint64_t bytes = 0;
    for (const CachedFile& file : list_cache(directory_)) bytes += file.bytes;
    return bytes;
}

void CacheEntry::trim_cache(std::uint64_t most_bytes) const {
    std::vector<CachedFile> files = list_cache(directory_);
    std::sort(files.begin(), files.end(),
              [](const CachedFile& left, const CachedFile& right) { return left.last_used < right.last_used; });
    std::uint64_t bytes = 0;
    for (const CachedFile& file : files) bytes += file.bytes;
    std::size_t count = files.size();
    for (const CachedFile& file : files) {
        if (bytes <= most_bytes && count <= most_cache_entries) return;
        if (file.origin == origin_ || !lock_entry(locks_, file.origin, F_OFD_SETLK)) continue;
        unlink(file.path.c_str());
        lock_entry(locks_, file.origin, F_OFD_SETLK, F_UNLCK);
        bytes -= file.bytes;
        --count;
    }
}

void CacheEntry::discard() {
    if (partial_) unlink((path_ + ".part").c_str());
    partial_.reset();
}

}  // namespace iolaus::stage
