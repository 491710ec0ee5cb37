// Turns files, links and directories into chunks of records. All of it can block, so it is for worker threads.
#pragma once

#include <sys/stat.h>

#include <atomic>
#include <deque>

#include "base/elf_file.hpp"
#include "base/fd.hpp"
#include "tree/stage/messages.hpp"

namespace iolaus::stage {

struct Source {
    enum class Kind : std::uint8_t {
        followed,  ///< what `path` leads to
        as_found,  ///< `path` itself, even if it is a link
        new_link,  ///< a link to `path`
        new_directory,  ///< a directory of `children`
    };
    Kind kind = Kind::followed;
    std::string path;
    std::string name;  ///< of the copy
    std::vector<FilePatch> patches;  ///< made in the copy
    std::vector<Source> children;
};

/// The entries of a directory, sorted by name. Throws Error.
std::vector<Source> sources_in(const std::string& directory);

struct TreeSummary {
    std::uint64_t bytes = 0;  ///< as chunks count them
    std::uint64_t version = 0;  ///< changes when any of the files does
};

/// Opens no file, and counts `steps` up as it goes. Throws Error for what is missing, unreadable or special.
TreeSummary summarise(const std::vector<Source>& sources, std::atomic<std::uint64_t>& steps);

/// As TreeSummary counts them.
std::uint64_t bytes_in(const Chunk& chunk);
/// "1.5 GiB".
std::string size_text(std::uint64_t bytes);

class TreeReader {
public:
    explicit TreeReader(std::vector<Source> sources);

    /// Leaves out sockets, pipes and devices, which hold no data. Throws Error.
    Chunk read();

private:
    void begin(Source source, Chunk& chunk);
    void enter(std::vector<Source> children);
    void read_file_part(Chunk& chunk, std::size_t room);

    std::vector<std::deque<Source>> levels_;  ///< what is left of each directory that has been entered
    Source source_;
    Fd file_;
    struct stat status_ {};
    std::uint64_t offset_ = 0;
};

}  // namespace iolaus::stage
