// Numbers for the MPI functions that the library intercepts, by which a rank tells its proxy where it is.
#pragma once

#include <array>
#include <cstdint>

namespace iolaus::preload {

#define IOLAUS_LARGE_COUNT(group, name)

enum class MpiCall : std::uint16_t {
    none,
#define IOLAUS_CALL(hook, group, name) name,
#include "proxy/preload/mpi_calls.def"
#undef IOLAUS_CALL
    count,
};

enum class CallGroup : std::uint8_t { none, init, finalize, test, collective, file, other };

struct CallInfo {
    const char* name;
    CallGroup group;
};

inline constexpr std::array<CallInfo, static_cast<std::size_t>(MpiCall::count)> call_table = {{
    {"", CallGroup::none},
#define IOLAUS_CALL(hook, group, name) {"MPI_" #name, CallGroup::group},
#include "proxy/preload/mpi_calls.def"
#undef IOLAUS_CALL
}};

#undef IOLAUS_LARGE_COUNT

/// A rank can overwrite the memory that `call` was read from, so a number out of range counts as no call.
constexpr const CallInfo& info_of(MpiCall call) {
    return call_table[call < MpiCall::count ? static_cast<std::size_t>(call) : 0];
}

}  // namespace iolaus::preload
