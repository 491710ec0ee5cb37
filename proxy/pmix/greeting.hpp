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
    std::size_t credential_at = 0;  ///< where it states its user and group; 0 where it does not
};

/// A tool's greeting counts as malformed, and so do bytes after a greeting.
Greeting parse_greeting(std::string_view bytes);

/// Makes the client state our own user and group. The library takes a client's word for them, yet
/// deadlocks where they differ, as they do in a user namespace. What admits a rank is its job's secret name.
void state_our_identity(const Greeting& greeting, std::string& bytes);

/// libpmix has twice changed its reply to a group's construction, in 4.2.4 and in 6. A client of another
/// dialect than its server fails to read it, or misreads the context id. Later dialects compare greater.
int group_dialect(std::string_view version);

}  // namespace iolaus::pmix
