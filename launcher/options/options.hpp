// The result of parsing the command line, the config files and the variables.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "launcher/hosts/request.hpp"
#include "tree/plan.hpp"

namespace iolaus {

/// One `:` block.
struct BlockOptions {
    /// `ranks` is 0 for every slot, and `directory` is as typed. The rest is final.
    AppPlan app;
    std::string hosts;  ///< a list for this block alone
    std::string soft;  ///< -soft: the acceptable rank counts
    std::string host_file;  ///< for this block alone
    std::shared_ptr<const BlockMapping> mapping;  ///< null: the job's

    bool names_hosts() const { return !hosts.empty() || !host_file.empty(); }
};

struct StageRequest {
    bool programs = false;  ///< --stage
    std::vector<std::string> inputs;  ///< --stage-in
    std::string results;  ///< --stage-out
};

struct Options;

/// Set if no dialect was chosen, but the command line has an option of another launcher.
struct AlternativeDialect {
    std::string option;
    std::string_view launcher;
    std::string_view dialect;
    std::function<Options()> parse;  ///< parses the same words in that dialect, and throws Error
};

struct Options {
    /// Set by --help, --version and the like: print it on stdout, and do nothing else.
    std::optional<std::string> answer;
    std::vector<std::string> warnings;
    std::vector<std::string> files_read;  ///< the option files, which -v names
    bool quiet = false;  ///< -q: print no warnings or notices
    AlternativeDialect alternative_dialect;

    std::vector<BlockOptions> blocks;
    // What spawned ranks get too.
    Environment global_variables;
    Inheritance global_inheritance;

    HostRequest hosts;
    StageRequest stage;
    PlacementRequest placement;
    LaunchSettings settings;  ///< Planner::settings() completes them

    std::optional<std::chrono::microseconds> time_limit;
    bool dry_run = false;
    bool report = false;
    std::string report_json;
    std::string report_html;
    bool stacks = false;
    bool print_exit_codes = false;
    bool print_rank_map = false;
    std::uint32_t bare_capital_n = 0;  ///< the value of an -N that came without -n, and was read as -n
    std::string name_server;  ///< HOST[:PORT]
    std::optional<std::uint16_t> singleton_port;  ///< -pmi_args; there is then one block, with no program
};

void trace_files_read(const Options& options);

using OnTimeLimit = std::function<void(std::chrono::microseconds)>;

/// `arguments` start at argv[1]. If they or a variable set a time limit, `on_time_limit` gets it before any of
/// the user's files is read, since that may hang. Throws Error.
Options parse_options(const std::vector<std::string>& arguments, const Environment& environment,
                      const OnTimeLimit& on_time_limit = {});

}  // namespace iolaus
