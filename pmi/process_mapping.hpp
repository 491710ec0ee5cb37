// PMI_process_mapping, which tells an MPI library which ranks share a host.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace iolaus::pmi {

/// MPICH 4 cannot get a longer value.
constexpr std::size_t longest_mapping = 672;

/// Gives `each` consecutive ranks to each of `count` hosts, numbered from `first`.
struct MappingBlock {
    std::uint32_t first = 0;
    std::uint32_t count = 0;
    std::uint32_t each = 0;
};

/// Repeats `cycle` over `ranks` ranks, in the only form that all libraries read alike: triples that
/// cover every rank, with hosts numbered as they appear. Nothing where that is longer than `limit`.
std::optional<std::string> process_mapping(const std::vector<MappingBlock>& cycle, std::uint32_t ranks,
                                           std::size_t limit = longest_mapping);

}  // namespace iolaus::pmi
