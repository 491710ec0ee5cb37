#include "tree/stage/tree_writer.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/error.hpp"

namespace iolaus::stage {
namespace {

/// Each level holds a descriptor.
constexpr std::size_t deepest_level = 100;
/// Another host does not get to make set-user-ID or set-group-ID files.
constexpr mode_t file_mode_bits = 0777;
constexpr mode_t directory_mode_bits = 03777;

std::array<timespec, 2> file_times(std::chrono::nanoseconds modified) {
    constexpr std::int64_t second = 1'000'000'000;
    timespec time{modified.count() / second, modified.count() % second};
    if (time.tv_nsec < 0) time = {time.tv_sec - 1, time.tv_nsec + second};
    return {timespec{0, UTIME_OMIT}, time};
}

/// Some file systems keep neither, and the content matters more, so a failure is ignored.
void set_mode_and_time(const Fd& fd, mode_t mode, std::chrono::nanoseconds modified) {
    fchmod(fd.get(), mode);
    futimens(fd.get(), file_times(modified).data());
}

}  // namespace

bool is_single_name(std::string_view name) {
    return !name.empty() && name != "." && name != ".." && name.size() <= NAME_MAX &&
           name.find_first_of(std::string_view("/\0", 2)) == name.npos;
}

TreeWriter::TreeWriter(const std::string& destination, std::string suffix) : suffix_(std::move(suffix)) {
    constexpr std::size_t longest_suffix = 64;
    suffix_.resize(std::min(suffix_.size(), longest_suffix));
    std::replace(suffix_.begin(), suffix_.end(), '/', '_');
    Fd top(open(destination.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!top) fail_errno("cannot write to {}", destination);
    levels_.push_back({std::move(top), destination, S_IRWXU});
}

TreeWriter::~TreeWriter() {
    if (file_.fd) unlinkat(directory(), file_.name.c_str(), 0);
}

void TreeWriter::write(const Chunk& chunk) {
    for (const Record& record : chunk.records) write(record);
    if (chunk.is_last && (file_.fd || levels_.size() > 1)) wire::malformed();
}

void TreeWriter::write(const Record& record) {
    const bool is_within_file = record.kind == Record::Kind::bytes || record.kind == Record::Kind::end_file;
    if (is_within_file != static_cast<bool>(file_.fd)) wire::malformed();
    switch (record.kind) {
    case Record::Kind::enter_directory: return enter_directory(record);
    case Record::Kind::leave_directory:
        if (levels_.size() == 1) wire::malformed();
        set_mode_and_time(levels_.back().fd, levels_.back().mode & directory_mode_bits,
                          levels_.back().modified);
        return levels_.pop_back();
    case Record::Kind::link: {
        const std::string name = create(record.name, [&](const char* candidate) {
            return symlinkat(record.content.c_str(), directory(), candidate) == 0;
        });
        utimensat(directory(), name.c_str(), file_times(record.modified).data(), AT_SYMLINK_NOFOLLOW);
        return;
    }
    case Record::Kind::begin_file:
        file_ = {.mode = record.mode, .modified = record.modified};
        file_.name = create(record.name, [&](const char* candidate) {
            file_.fd.reset(openat(directory(), candidate, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
            return static_cast<bool>(file_.fd);
        });
        return;
    case Record::Kind::bytes:
        if (const int error = write_all(file_.fd.get(), record.content))
            fail("cannot write {}: {}", path_of(file_.name), error_text(error));
        return;
    case Record::Kind::end_file: return end_file();
    }
    wire::malformed();
}

void TreeWriter::enter_directory(const Record& record) {
    if (levels_.size() > deepest_level)
        fail("{} is more than {} directories deep", path_of(record.name), deepest_level);
    Fd entered;
    std::string name = create(record.name, [&](const char* candidate) {
        const bool is_new = mkdirat(directory(), candidate, S_IRWXU) == 0;
        if (!is_new && errno != EEXIST) return false;
        entered.reset(openat(directory(), candidate, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
        if (!entered && !is_new && (errno == ENOTDIR || errno == ELOOP || errno == EACCES)) errno = EEXIST;
        return static_cast<bool>(entered);
    });
    levels_.push_back({std::move(entered), std::move(name), record.mode, record.modified});
}

void TreeWriter::end_file() {
    set_mode_and_time(file_.fd, file_.mode & file_mode_bits, file_.modified);
    // NFS reports a full disk or quota only here.
    if (close(file_.fd.release()) == 0) return;
    const int error = errno;
    unlinkat(directory(), file_.name.c_str(), 0);
    fail("cannot write {}: {}", path_of(file_.name), error_text(error));
}

std::string TreeWriter::create(const std::string& name, const std::function<bool(const char*)>& make) {
    if (!is_single_name(name))
        fail("the name '{}' was sent, which cannot be a file's", name.substr(0, NAME_MAX));
    // Another host's writer may have left this directory, and so made it read-only.
    if ((levels_.back().mode & S_IRWXU) != S_IRWXU) fchmod(directory(), S_IRWXU);
    std::string candidate = name;
    for (std::size_t tries = 1; !make(candidate.c_str()); ++tries) {
        if (errno != EEXIST) fail_errno("cannot write {}", path_of(candidate));
        const std::string ending = tries == 1 ? "." + suffix_ : fmt::format(".{}.{}", suffix_, tries);
        candidate = name.substr(0, NAME_MAX - ending.size()) + ending;
    }
    if (candidate != name && renamed_count_++ == 0) first_renamed_ = path_of(candidate);
    return candidate;
}

std::string TreeWriter::path_of(const std::string& name) const {
    std::string path;
    for (const OpenEntry& level : levels_) path += level.name + (level.name.ends_with('/') ? "" : "/");
    return path + name;
}

}  // namespace iolaus::stage
