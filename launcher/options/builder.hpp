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
    std::optional<std::uint32_t> depth;
    // See block_mappings.hpp.
    std::string map_by;
    std::string bind_to;
    std::uint32_t ranks_per_node = 0;
};

enum class Timestamps : std::uint8_t { none, open_mpi, intel };

/// The parts of Open MPI's placement options that have no place in Hydra's grammar.
struct OpenMpiMapping {
    std::uint32_t cpus_to_bind = 0;  ///< PE=N
    std::string rank_by;
    bool ranks_span = false;  ///< --rank-by OBJECT:SPAN
    bool is_by_host = false;  ///< by slot, by node or per node, and not by an object within the host
    bool spans = false;
    bool binds_in_list_order = false;  ///< each rank gets one CPU of --cpu-list, and not all
    bool is_from_parameter = false;  ///< it came from an MCA parameter, so it has Open MPI's meaning
};

struct IntelRequest {
    std::optional<IntelPinning> pinning;  ///< set by any request to pin
    bool pinning_is_off = false;
    bool has_domain = false;
    std::string processor_list;
    std::string tools;  ///< -gtool
    std::vector<std::string> libraries;  ///< to preload, for options such as -trace
    bool round_robin = false;  ///< -rr

    IntelPinning& pin() { return pinning ? *pinning : pinning.emplace(); }
};

struct OptionsBuilder : Options {
    const Dialect* dialect = &dialects().front();
    const Environment* environment = nullptr;  ///< mpiexec's own
    std::vector<BlockBuilder> block_builders;
    // The option that is being applied, and its block.
    const GivenOption* given = nullptr;
    std::size_t block_index = 0;

    OptionSource source_of_hosts = OptionSource::site;  ///< of -f or -hosts
    OptionSource source_of_block_hosts = OptionSource::site;  ///< of -host
    std::string default_host_file;
    std::string intel_host_file;  ///< I_MPI_HYDRA_HOST_FILE, which is read by Intel MPI's rules
    bool default_host_file_is_parameter = false;
    std::vector<std::string> agent_arguments;  ///< the words after the program in plm_rsh_agent
    std::string variable_list;  ///< mca_base_env_list
    char variable_list_separator = ';';
    std::optional<bool> kill_on_bad_exit;
    bool binds_by_depth = false;
    std::string global_directory;
    std::string global_search_path;
    Timestamps timestamps = Timestamps::none;
    OpenMpiMapping mapping;
    IntelRequest intel;
    BlockUsage named_variables;  ///< by -x and lists such as -envlist, which are counted before they expand

    BlockBuilder& block() { return block_builders[block_index]; }
    /// Drops repeats, and all but the first few.
    void warn(std::string text);
};

/// Call it before any option is applied.
void set_dialect_defaults(OptionsBuilder& builder);

/// Sets NAME=VALUE, or copies NAME or the variables that match NAME* from mpiexec's environment.
void export_variable(OptionsBuilder& builder, std::string_view text, Environment& variables);

/// Resolves the options that depend on each other. Throws Error.
Options finish(OptionsBuilder builder);

}  // namespace iolaus::options
