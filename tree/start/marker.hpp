// How parent and child find the start of each other's stream, behind whatever a login shell prints or reads.
// Every version must keep these texts, so that the greeting that follows can name a mismatch.
#pragma once

#include <string_view>

namespace iolaus::start {

/// The child prints this just before its marker, so that the parent can send another proxy instead.
constexpr std::string_view child_version = "\niolaus-proxy " IOLAUS_VERSION;
/// The parent discards all of the child's output up to the end of this.
constexpr std::string_view child_marker = "\niolaus-proxy is listening\n";
/// The parent sends these at once, so that a `read` in an rc file does not wait for ever.
constexpr std::string_view blank_answers = "\n\n\n\n\n\n\n\n";
/// The parent's answer to the child's marker. The child discards all before it but an offer of TCP.
constexpr char parent_marker = '!';

}  // namespace iolaus::start
