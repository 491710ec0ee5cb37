// Options while they are being applied, with what only makes sense once all of them are known.
#pragma once

#include "launcher/options/command_line.hpp"
#include "launcher/options/options.hpp"

namespace iolaus::options {

/// Both drafts add working fields to what they will become; finish() slices those off.
struct BlockBuilder : BlockOptions {
    std::optional<std::uint32_t> ranks;  ///< -n
    std::optional<std::uint32_t> capital_n;  ///< -N
    std::optional<Inheritance> inheritance;
};

enum class Timestamps : std::uint8_t { none, open_mpi, intel };

struct OptionsBuilder : Options {
    const Environment* environment = nullptr;  ///< mpiexec's own
    std::vector<BlockBuilder> block_builders;
    // Where the option that is being applied stands.
    std::size_t block_index = 0;
    OptionSource source = OptionSource::variable;

    OptionSource source_of_hosts = OptionSource::variable;  ///< of -f or -hosts
    OptionSource source_of_block_hosts = OptionSource::variable;  ///< of -host
    std::string default_host_file;
    std::string global_directory;
    std::string global_search_path;
    Timestamps timestamps = Timestamps::none;
    std::uint32_t cpus_to_bind = 0;  ///< Open MPI's PE=N
    std::string rank_by;

    BlockBuilder& block() { return block_builders[block_index]; }
};

/// Settles what options mean together. Throws Error.
Options finish(OptionsBuilder builder);

}  // namespace iolaus::options
