// The first message of a PMIx client, which is all of libpmix's wire format that we read.
#pragma once

#include <string>
#include <string_view>

#include "base/ranges.hpp"

namespace iolaus::pmix {

struct Greeting {
    enum class State : std::uint8_t { incomplete, malformed, complete };

    State state = State::incomplete;
    std::string job_name;
    RankId rank = 0;
    std::string version;  ///< of the client's library
    std::size_t credential_at = 0;  ///< the offset of its user and group ids; 0 if it has none
};

/// A tool's greeting counts as malformed, and so do bytes after a greeting.
Greeting parse_greeting(std::string_view bytes);

/// Replaces the client's user and group ids with ours. libpmix cannot verify them, yet deadlocks if they differ
/// from its own, as they do in a user namespace. A rank is authenticated by its job's secret name instead.
void state_our_identity(const Greeting& greeting, std::string& bytes);

/// libpmix has twice changed its reply to a group's construction, in 4.2.4 and in 6. A client of another
/// dialect than its server fails to read it, or misreads the context id. Later dialects compare greater.
int group_dialect(std::string_view version);

}  // namespace iolaus::pmix
