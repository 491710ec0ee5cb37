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

}  // namespace iolaus::planning
