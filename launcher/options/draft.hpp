// Options while they are being applied, with what only makes sense once all of them are known.
#pragma once

#include "launcher/options/options.hpp"

namespace iolaus::options {

struct BlockDraft : BlockOptions {
    std::optional<std::uint32_t> ranks;  ///< -n
    std::optional<std::uint32_t> capital_n;
    std::optional<Inheritance> inheritance;
};

enum class Timestamps : std::uint8_t { none, open_mpi, intel };

struct Draft : Options {
    const Environment* environment = nullptr;  ///< mpiexec's own
    std::vector<BlockDraft> block_drafts;
    std::size_t block_index = 0;  ///< where the option being applied stands

    bool hosts_from_variable = false;
    std::string default_host_file;
    std::string global_directory;
    std::string global_search_path;
    Timestamps timestamps = Timestamps::none;
    std::uint32_t cpus_to_bind = 0;  ///< Open MPI's PE=N
    std::string rank_by;

    BlockDraft& block() { return block_drafts[block_index]; }
};

/// Settles what options mean together. Throws Error.
Options finish(Draft draft);

}  // namespace iolaus::options
