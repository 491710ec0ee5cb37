// The text of iolaus stacks and --stacks.
#pragma once

#include "tree/insight_messages.hpp"
#include "tree/plan.hpp"

namespace iolaus::insight {

/// Each distinct stack once, the rarest first. Ranks of `plans` that have no stack are listed too,
/// and stacks of other jobs are not.
std::string stacks_text(StackGroups groups, const std::vector<const JobPlan*>& plans,
                        const std::vector<Host>& hosts);
/// The same, for only the ranks that have a stack.
std::string known_stacks_text(const StackGroups& groups, const std::vector<const JobPlan*>& plans,
                              const std::vector<Host>& hosts);

}  // namespace iolaus::insight
