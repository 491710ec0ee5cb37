// Limits far above real use. Input beyond them is refused before it is expanded.
#pragma once

#include <cstddef>
#include <cstdint>

namespace iolaus::planning {

constexpr std::uint32_t max_hosts = 1'000'000;  ///< in one list; a host repeated in a row counts once
constexpr std::uint32_t max_host_slots = 1'000'000;
constexpr std::uint32_t max_job_ranks = 100'000'000;
constexpr std::uint32_t max_runs = 4'000'000;  ///< changes of host before a rank order repeats
constexpr std::size_t max_name_bytes = 255;
constexpr std::size_t max_line_bytes = 1 << 20;
constexpr std::size_t max_text_bytes = 64 << 20;  ///< of a file, and of a list with its ranges written out

/// Of the hosts that are searched for free slots, summed over the blocks.
constexpr std::uint64_t max_host_visits = 20'000'000;

// These limit all the option files of one command together, and so does `max_text_bytes`.
constexpr std::size_t max_blocks = 100'000;
constexpr std::size_t max_option_words = 1'000'000;

/// Of one word in an option file. A parsed list can take 60 times the memory of its text.
constexpr std::size_t max_word_bytes = 4 << 20;

// Each block holds a copy of the global variables and paths, so these count them once for each block.
constexpr std::size_t max_block_variables = 400'000;
constexpr std::size_t max_block_bytes = 24 << 20;

}  // namespace iolaus::planning
