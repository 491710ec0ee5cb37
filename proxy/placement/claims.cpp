#include "proxy/placement/claims.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/files.hpp"
#include "base/text.hpp"

namespace iolaus::placement {
namespace {

constexpr int lock_timeout_ms = 2000;

std::string link_target(const std::string& path) {
    std::error_code ignored;
    return std::filesystem::read_symlink(path, ignored);
}

/// Returns 0 for a descriptor that is not open.
ino_t inode_of(const Fd& file) {
    struct stat status {};
    return fstat(file.get(), &status) == 0 ? status.st_ino : 0;
}

Fd publish_record(const std::string& name) {
    return Fd(memfd_create(name.c_str(), MFD_CLOEXEC));
}

struct ClaimRecord {
    std::string fd_directory;  ///< of the process that holds it
    std::string text;  ///< what follows the prefix
};

/// The /proc/PID/fd directories of this user's processes that run the same program as we do.
std::vector<std::string> peer_fd_directories() {
    const auto program = read_file("/proc/self/comm");
    const uid_t user = geteuid();
    std::vector<std::string> directories;
    for (const std::string& name : list_directory("/proc")) {
        const std::string process = "/proc/" + name;
        struct stat status {};
        if (!parse_number<pid_t>(name) || stat(process.c_str(), &status) != 0 || status.st_uid != user)
            continue;
        if (read_file(process + "/comm") == program) directories.push_back(process + "/fd/");
    }
    return directories;
}

std::vector<ClaimRecord> find_records(const std::string& prefix) {
    const std::string start = "/memfd:" + prefix;
    std::vector<ClaimRecord> records;
    for (const std::string& directory : peer_fd_directories()) {
        for (const std::string& number : list_directory(directory)) {
            const std::string target = link_target(directory + number);
            if (target.starts_with(start)) records.push_back({directory, target.substr(start.size())});
        }
    }
    return records;
}

/// A job that holds the lock or wants it.
struct Contender {
    ino_t inode = 0;  ///< of its pipe; the lowest goes first
    std::string pipe_path;
};

/// Returns the others, highest inode first. A record's text is the pipe's inode and descriptor.
std::vector<Contender> find_contenders(const std::string& prefix, ino_t own_inode) {
    std::vector<Contender> contenders;
    for (const ClaimRecord& record : find_records(prefix)) {
        const auto words = split_words(record.text);
        const auto inode = words.size() >= 2 ? parse_number<ino_t>(words[0]) : std::nullopt;
        if (inode && *inode != own_inode)
            contenders.push_back({*inode, record.fd_directory + std::string(words[1])});
    }
    std::sort(contenders.begin(), contenders.end(),
              [](const auto& one, const auto& other) { return one.inode > other.inode; });
    return contenders;
}

/// Returns false if the contender still has its pipe open at the timeout.
bool wait_for_release(const Contender& contender) {
    // The descriptor's number may have been reused, so the file is checked before it is really opened.
    const Fd handle(open(contender.pipe_path.c_str(), O_PATH | O_CLOEXEC));
    if (inode_of(handle) != contender.inode) return true;
    const Fd pipe(
        open(fmt::format("/proc/self/fd/{}", handle.get()).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    pollfd hangup{.fd = pipe.get(), .events = POLLIN};
    return pipe && uninterrupted([&] { return poll(&hangup, 1, lock_timeout_ms); }) > 0;
}

}  // namespace

Claims Claims::on_this_host() {
    return Claims("iolaus " + link_target("/proc/self/ns/net"));
}

// This is the one-bit algorithm of Burns and Lamport. Each job publishes its request before it looks for
// others, so of any two at least one sees the other. It withdraws for a lower inode and outwaits a higher one.
Claims::Lock Claims::lock() const {
    const std::string prefix = scope_ + " lock ";
    while (std::optional<Pipe> pipe = try_to_make_pipe()) {
        Lock request{.pipe = std::move(*pipe)};
        const ino_t inode = inode_of(request.pipe.read);
        request.record = publish_record(fmt::format("{}{} {}", prefix, inode, request.pipe.read.get()));
        const std::vector<Contender> others = find_contenders(prefix, inode);
        const bool is_first = others.empty() || others.back().inode > inode;
        if (!is_first) request = {};
        if (!std::all_of(others.begin(), others.end(), wait_for_release) || is_first) return request;
    }
    return {};
}

RangeSet Claims::claimed_among(const RangeSet& cpus) const {
    RangeSet claimed;
    for (const ClaimRecord& record : find_records(scope_ + " cpus ")) {
        claimed.add(RangeSet::parse(split(record.text, ' ').front()).value_or(RangeSet()));
    }
    return claimed.intersection(cpus);
}

std::vector<Fd> Claims::claim(const RangeSet& cpus) const {
    std::vector<Fd> claims;
    for (const RangeSet::Range& range : cpus.ranges()) {  // A memfd's name is too short for a long list.
        if (Fd claim = publish_record(fmt::format("{} cpus {}-{}", scope_, range.first, range.last))) {
            claims.push_back(std::move(claim));
        }
    }
    return claims;
}

}  // namespace iolaus::placement
