// Explains a hang from where each rank is.
#pragma once

#include "tree/hang_messages.hpp"
#include "tree/plan.hpp"

namespace iolaus::insight {

struct HangExplanation {
    JobId job = 0;
    std::vector<std::string> positions;  ///< a line for each group of ranks that are in one place
    RangeSet suspects;  ///< the ranks that the others wait for; all, if none stands out
    std::string cause;  ///< the likely one, with its remedy
    IOLAUS_FIELDS(job, positions, suspects, cause)
};

/// Returns one for each MPI world that still has a rank. `command` is the job's, and tells which remedies
/// are in use already.
std::vector<HangExplanation> explain_hang(const std::vector<RankPosition>& ranks,
                                          const std::vector<Host>& hosts, std::string_view command);

}  // namespace iolaus::insight
