// Whose defaults and meanings a command line has: Hydra's, Open MPI's, Intel MPI's or those of HPE's PALS.
#pragma once

#include "launcher/hosts/request.hpp"
#include "launcher/options/table.hpp"

namespace iolaus::options {

enum class BindingRules : std::uint8_t { hydra, open_mpi, intel };

struct Dialect {
    /// A spelling that stands for another option than it does under Hydra.
    struct Meaning {
        std::string_view spelling;
        std::string_view option;
    };

    std::string_view name;
    std::string_view launcher;  ///< for messages
    std::span<const Meaning> meanings;
    /// Aliases of shared options that only this launcher has. Its other options are in groups of their own.
    std::string_view own_aliases;

    SlotRules slots;
    BindingRules binding = BindingRules::hydra;
    bool kill_on_bad_exit = false;
    bool unbuffered = false;
    bool searches_directory = false;  ///< a program needs no ./
    bool sets_pals_variables = false;
    std::string_view login_prefixes;  ///< see Inheritance

    bool refuses_mixed_case_binding = false;  ///< -bind-to Core, but not -bind-to CORE or --bind-to Core
    bool last_repeat_wins = false;
    bool last_conflict_wins = false;  ///< of two options such as -f and -hosts, the first is dropped
    bool takes_abbreviations = false;  ///< --oversub is --oversubscribe
    bool takes_attached_numbers = false;  ///< -n4 is -n 4
    bool maps_each_block = false;  ///< later blocks may have their own --map-by, --bind-to, -N and --hostfile
    bool files_have_quotes = false;
    std::string_view parameter_files;  ///< in the home directory
};

/// Hydra's is the first.
std::span<const Dialect> dialects();
/// In any letter case. Returns null if there is none.
const Dialect* find_dialect(std::string_view name);

}  // namespace iolaus::options
