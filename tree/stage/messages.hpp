// Staging, between launcher/stage/ and proxy/stage/. Files outlive jobs, so the envelopes name no job.
//
//   In:   OpenDirectory, DirectoryOpened; then for each item Offer, Wanted, Data and Written, Stored.
//   Out:  ResultsReady, SendResults and Data, ResultsSettled.
#pragma once

#include <vector>

#include "tree/envelope.hpp"

namespace iolaus::stage {

/// The subdirectory of a host's local directory that --stage-out copies back.
inline constexpr const char* results_name = "out";

/// One step of a walk through a tree of files. A name is a single component, never a path.
struct Record {
    enum class Kind : std::uint8_t { enter_directory, leave_directory, link, begin_file, bytes, end_file };
    Kind kind = Kind::bytes;
    std::string name;
    std::string content;  ///< a link's target, or part of a file
    std::uint32_t mode = 0;
    std::chrono::nanoseconds modified{};  ///< since the epoch
    IOLAUS_FIELDS(kind, name, content, mode, modified)
};

/// Consecutive records, of about `chunk_bytes` in all. Credit is counted in chunks.
struct Chunk {
    std::vector<Record> records;
    bool is_last = false;
    IOLAUS_FIELDS(records, is_last)
};

constexpr std::size_t chunk_bytes = 1 << 20;
/// The bytes that a file, link or directory is charged in addition to its content, in a chunk and on disk.
constexpr std::size_t entry_bytes = 4 << 10;

/// Numbers the offers of a launch, from 1, so that messages about an abandoned one are recognised.
using TransferId = std::uint32_t;
/// In place of a TransferId, for messages about the directory itself and about results.
constexpr TransferId no_transfer = 0;

struct Data {
    TransferId transfer = no_transfer;
    Chunk chunk;
    IOLAUS_FIELDS(transfer, chunk)
};

struct OpenDirectory {
    std::string parent;  ///< empty: the host chooses
    std::string prefix;  ///< of its name, the same on all hosts
    bool has_results = false;
    IOLAUS_FIELDS(parent, prefix, has_results)
};

/// An item is a --stage-in path, or a program with its libraries.
struct Offer {
    TransferId transfer = no_transfer;
    std::vector<std::string> names;  ///< what it makes directly in the local directory
    std::uint64_t origin = 0;  ///< a hash of its path
    std::uint64_t version = 0;  ///< a hash of its files' names, sizes and times
    std::uint64_t bytes = 0;
    std::uint64_t later_bytes = 0;  ///< of the items that follow, for which there must be room too
    bool is_program = false;
    IOLAUS_FIELDS(transfer, names, origin, version, bytes, later_bytes, is_program)
};

struct Withdraw {};

/// Paths within the local directory.
struct StagedProgram {
    std::string program;  ///< empty: it is not staged
    std::string libraries;  ///< empty: it has none
    IOLAUS_FIELDS(program, libraries)
};

/// Comes just before the job's Prepare.
struct UsePrograms {
    JobId job = 0;
    std::vector<StagedProgram> programs;  ///< one for each app
    IOLAUS_FIELDS(job, programs)
};

/// Credit for one more chunk.
struct SendResults {};

struct ResultsSettled {
    bool were_copied = false;  ///< otherwise the host keeps them
    IOLAUS_FIELDS(were_copied)
};

struct DirectoryOpened {
    std::string path;
    IOLAUS_FIELDS(path)
};

/// How far a host has got with an offer.
struct Answer {
    enum class Kind : std::uint8_t {
        cached,  ///< it needs no data for now, as the pool has the item there or another job is sending it
        wanted,
        written,  ///< one more chunk, which returns its credit
        stored,
    };
    TransferId transfer = no_transfer;
    Kind kind = Kind::wanted;
    IOLAUS_FIELDS(transfer, kind)
};

struct Failed {
    TransferId transfer = no_transfer;
    std::string cause;
    IOLAUS_FIELDS(transfer, cause)
};

/// All the host's jobs have ended.
struct ResultsReady {};

using Command = std::variant<OpenDirectory, Offer, Withdraw, UsePrograms, SendResults, ResultsSettled>;
using Report = std::variant<DirectoryOpened, Answer, Failed, ResultsReady>;
using DataMessage = std::variant<Data>;

}  // namespace iolaus::stage

namespace iolaus {

template <>
inline constexpr std::optional<Topic> topic_of<stage::Command> = Topic::stage;
template <>
inline constexpr std::optional<Topic> topic_of<stage::Report> = Topic::stage;
template <>
inline constexpr std::optional<Topic> topic_of<stage::DataMessage> = Topic::file_data;

}  // namespace iolaus
