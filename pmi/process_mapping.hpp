// PMI_process_mapping, which tells an MPI library which ranks share a host.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace iolaus::pmi {

/// What an MPI library can read. By default, what they all can.
struct MappingReader {
    std::size_t longest = 672;  ///< MPICH 4's limit
    bool repeats = false;  ///< it starts again where the triples end before the ranks do

    /// Knows a library by the real name of its file, such as "libmpi.so.12.6.2".
    static std::optional<MappingReader> of_library(std::string_view file_name);
};

/// Gives `each` consecutive ranks to each of `count` hosts, numbered from `first`.
struct MappingBlock {
    std::uint32_t first = 0;
    std::uint32_t count = 0;
    std::uint32_t each = 0;
};

/// Repeats `cycle` over `ranks` ranks. The text has only triples, with hosts numbered as they appear, and
/// covers every rank if it can. Without one, ranks exchange host names, at a cost of ranks² requests.
std::optional<std::string> process_mapping(const std::vector<MappingBlock>& cycle, std::uint32_t ranks,
                                           const MappingReader& reader = {});

}  // namespace iolaus::pmi
