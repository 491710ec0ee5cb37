// Holds options while they are applied, including those whose meaning depends on other options.
#pragma once

#include "launcher/options/command_line.hpp"
#include "launcher/options/options.hpp"

namespace iolaus::options {

/// Counts what is copied into the blocks.
struct BlockUsage {
    std::size_t variables = 0;
    std::size_t bytes = 0;

    /// Throws Error if the sum is over a limit.
    void add(std::size_t more_variables, std::size_t more_bytes);
};

/// Each builder adds temporary fields to its base class, and finish() drops them.
struct BlockBuilder : BlockOptions {
    std::optional<std::uint32_t> ranks;  ///< -n
    std::optional<std::uint32_t> capital_n;  ///< -N
    std::optional<Inheritance> inheritance;
};

enum class Timestamps : std::uint8_t { none, open_mpi, intel };

struct OptionsBuilder : Options {
    const Environment* environment = nullptr;  ///< mpiexec's own
    std::vector<BlockBuilder> block_builders;
    // The block and source of the option that is being applied.
    std::size_t block_index = 0;
    OptionSource source = OptionSource::variable;

    OptionSource source_of_hosts = OptionSource::site;  ///< of -f or -hosts
    OptionSource source_of_block_hosts = OptionSource::site;  ///< of -host
    std::string default_host_file;
    std::string global_directory;
    std::string global_search_path;
    Timestamps timestamps = Timestamps::none;
    std::uint32_t cpus_to_bind = 0;  ///< Open MPI's PE=N
    std::string rank_by;
    BlockUsage named_variables;  ///< by -x and lists such as -envlist, which are counted before they expand

    BlockBuilder& block() { return block_builders[block_index]; }
    /// Drops repeats, and all but the first few.
    void warn(std::string text);
};

/// Resolves the options that depend on each other. Throws Error.
Options finish(OptionsBuilder builder);

}  // namespace iolaus::options
