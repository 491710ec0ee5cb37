#include "tree/stage/tree_reader.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/error.hpp"
#include "base/files.hpp"

namespace iolaus::stage {
namespace {

std::chrono::nanoseconds since_epoch(const timespec& time) {
    constexpr std::int64_t most_seconds = 9'000'000'000;  // Nanoseconds overflow beyond this.
    return std::chrono::seconds(std::clamp<std::int64_t>(time.tv_sec, -most_seconds, most_seconds)) +
           std::chrono::nanoseconds(time.tv_nsec);
}

struct stat status_of(const Source& source) {
    struct stat status {};
    const int flags = source.kind == Source::Kind::followed ? 0 : AT_SYMLINK_NOFOLLOW;
    if (fstatat(AT_FDCWD, source.path.c_str(), &status, flags) != 0) fail_errno("cannot read {}", source.path);
    return status;
}

void add_to_summary(const std::vector<Source>& sources, TreeSummary& found, std::atomic<std::uint64_t>& steps) {
    for (const Source& source : sources) {
        ++steps;
        const bool is_new = source.kind == Source::Kind::new_link || source.kind == Source::Kind::new_directory;
        struct stat status {};
        if (!is_new) status = status_of(source);
        found.bytes += entry_bytes;
        found.version = std::hash<std::string>()(
            wire::encode(std::tuple(found.version, source.path, source.name, status.st_ino, status.st_size,
                                    since_epoch(status.st_mtim), since_epoch(status.st_ctim))));
        if (is_new) {
            add_to_summary(source.children, found, steps);
        } else if (S_ISDIR(status.st_mode)) {
            add_to_summary(sources_in(source.path), found, steps);
        } else if (S_ISREG(status.st_mode)) {
            if (access(source.path.c_str(), R_OK) != 0) fail_errno("cannot read {}", source.path);
            found.bytes += static_cast<std::uint64_t>(status.st_size);
        } else if (!S_ISLNK(status.st_mode)) {
            fail("{} is a pipe, socket or device; only files, directories and links can be staged",
                 source.path);
        }
    }
}

std::size_t bytes_in_record(const Record& record) {
    if (record.kind == Record::Kind::bytes) return record.content.size();
    return record.name.empty() ? 0 : entry_bytes;
}

}  // namespace

std::vector<Source> sources_in(const std::string& directory) {
    std::vector<Source> sources;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
         entry.increment(error)) {
        sources.push_back({Source::Kind::as_found, entry->path(), entry->path().filename()});
    }
    if (error) fail("cannot read {}: {}", directory, error_text(error.value()));
    std::sort(sources.begin(), sources.end(),
              [](const Source& left, const Source& right) { return left.name < right.name; });
    return sources;
}

TreeSummary summarise(const std::vector<Source>& sources, std::atomic<std::uint64_t>& steps) {
    TreeSummary found;
    add_to_summary(sources, found, steps);
    return found;
}

std::uint64_t bytes_in(const Chunk& chunk) {
    std::uint64_t bytes = 0;
    for (const Record& record : chunk.records) bytes += bytes_in_record(record);
    return bytes;
}

std::string size_text(std::uint64_t bytes) {
    constexpr std::array units = {"KiB", "MiB", "GiB", "TiB"};
    double size = static_cast<double>(bytes) / 1024;
    std::size_t unit = 0;
    for (; size >= 1024 && unit + 1 < units.size(); ++unit) size /= 1024;
    return fmt::format("{:.1f} {}", size, units[unit]);
}

TreeReader::TreeReader(std::vector<Source> sources) {
    enter(std::move(sources));
}

void TreeReader::enter(std::vector<Source> children) {
    levels_.emplace_back(std::make_move_iterator(children.begin()), std::make_move_iterator(children.end()));
}

Chunk TreeReader::read() {
    Chunk chunk;
    std::size_t bytes = 0;
    for (std::size_t counted = 0; bytes < chunk_bytes && !levels_.empty();) {
        if (file_) {
            read_file_part(chunk, chunk_bytes - bytes);
        } else if (levels_.back().empty()) {
            levels_.pop_back();
            if (!levels_.empty()) chunk.records.push_back({Record::Kind::leave_directory});
        } else {
            Source next = std::move(levels_.back().front());
            levels_.back().pop_front();
            begin(std::move(next), chunk);
        }
        for (; counted < chunk.records.size(); ++counted) bytes += bytes_in_record(chunk.records[counted]);
    }
    chunk.is_last = levels_.empty();
    return chunk;
}

void TreeReader::begin(Source source, Chunk& chunk) {
    const auto add = [&](Record::Kind kind, std::string content, mode_t mode, std::chrono::nanoseconds time) {
        chunk.records.push_back({kind, source.name, std::move(content), mode & ~mode_t{S_IFMT}, time});
    };
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    if (source.kind == Source::Kind::new_link) return add(Record::Kind::link, source.path, 0, now);
    if (source.kind == Source::Kind::new_directory) {
        add(Record::Kind::enter_directory, "", S_IRWXU, now);
        return enter(std::move(source.children));
    }
    status_ = status_of(source);
    if (S_ISDIR(status_.st_mode)) {
        add(Record::Kind::enter_directory, "", status_.st_mode, since_epoch(status_.st_mtim));
        enter(sources_in(source.path));
    } else if (S_ISLNK(status_.st_mode)) {
        std::string target = read_link(source.path);
        if (target.empty()) fail("cannot read the link {}", source.path);
        add(Record::Kind::link, std::move(target), 0, since_epoch(status_.st_mtim));
    } else if (S_ISREG(status_.st_mode)) {
        file_.reset(open(source.path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
        // On NFS, only the status of an open file is sure to be fresh.
        if (!file_ || fstat(file_.get(), &status_) != 0) fail_errno("cannot read {}", source.path);
        add(Record::Kind::begin_file, "", status_.st_mode, since_epoch(status_.st_mtim));
        offset_ = 0;
        source_ = std::move(source);
    }
}

void TreeReader::read_file_part(Chunk& chunk, std::size_t room) {
    // One byte more than should be left is asked for, so that a file that has grown is noticed.
    const auto size = static_cast<std::uint64_t>(status_.st_size);
    std::string bytes(std::min<std::uint64_t>(room, size - offset_ + 1), '\0');
    const ssize_t count = uninterrupted([&] { return ::read(file_.get(), bytes.data(), bytes.size()); });
    if (count < 0) fail_errno("cannot read {}", source_.path);
    bytes.resize(static_cast<std::size_t>(count));
    if (bytes.empty() ? offset_ != size : offset_ + bytes.size() > size)
        fail("{} changed while it was being copied", source_.path);
    if (bytes.empty()) {
        file_.reset();
        return chunk.records.push_back({Record::Kind::end_file});
    }
    for (const FilePatch& patch : source_.patches) {
        for (std::size_t index = 0; index < patch.bytes.size(); ++index) {
            if (const std::uint64_t at = patch.offset + index - offset_; at < bytes.size())
                bytes[at] = patch.bytes[index];
        }
    }
    offset_ += bytes.size();
    chunk.records.push_back({Record::Kind::bytes, "", std::move(bytes)});
}

}  // namespace iolaus::stage
