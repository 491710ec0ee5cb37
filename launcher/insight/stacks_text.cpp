#include "launcher/insight/stacks_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "launcher/insight/table.hpp"

namespace iolaus::insight {
namespace {

using StackGroup = StackGroups::value_type;

void add_silent_ranks(StackGroups& groups, const JobPlan& plan) {
    RangeSet silent = RangeSet::counting(0, plan.size());
    for (const auto& [stack, ranks] : groups) {
        if (stack.job == plan.id) silent.remove(ranks);
    }
    if (!silent.empty()) groups[{.job = plan.id, .frames = {"(no answer from the host)"}}] = silent;
}

bool is_rarer(const StackGroup* one, const StackGroup* other) {
    const auto precedence = [](const StackGroup* group) {
        const auto& [stack, ranks] = *group;
        return std::tuple(stack.side_thread, ranks.size(), stack.job, ranks.front());
    };
    return precedence(one) < precedence(other);
}

std::string group_text(const StackGroup& group, const RankLayout& layout, const std::vector<Host>& hosts) {
    const auto& [stack, ranks] = group;
    RangeSet their_hosts;
    for (const RankId rank : ranks.members()) their_hosts.add(layout.host_of(rank));
    // Unlike a message, this lists every rank, so that the reader can look one up.
    std::string text = (ranks.size() == 1 ? "rank " : "ranks ") + ranks.text();
    text += of_spawned_job(stack.job);
    text += " on " + name_hosts(their_hosts, hosts);
    if (!stack.program.empty()) {
        text += (stack.side_thread ? ", in another thread of " : ", in ") + printable(stack.program);
    }
    text += ":\n";
    for (const std::string& frame : stack.frames) text += "    " + printable(frame) + "\n";
    return text;
}

}  // namespace

std::string stacks_text(StackGroups groups, const std::vector<const JobPlan*>& plans,
                        const std::vector<Host>& hosts) {
    for (const JobPlan* plan : plans) add_silent_ranks(groups, *plan);
    return known_stacks_text(groups, plans, hosts);
}

std::string known_stacks_text(const StackGroups& groups, const std::vector<const JobPlan*>& plans,
                              const std::vector<Host>& hosts) {
    std::map<JobId, const RankLayout*> layouts;
    for (const JobPlan* plan : plans) layouts[plan->id] = &plan->layout;
    std::vector<const StackGroup*> order;
    for (const StackGroup& group : groups) {
        if (layouts.contains(group.first.job) && !group.second.empty()) order.push_back(&group);
    }
    std::stable_sort(order.begin(), order.end(), is_rarer);
    std::string text;
    std::set<std::string> advice;
    for (const StackGroup* group : order) {
        if (!group->first.advice.empty()) advice.insert(group->first.advice);
        text += (text.empty() ? "" : "\n") + group_text(*group, *layouts.at(group->first.job), hosts);
    }
    for (const std::string& line : advice) text += "\n" + printable(line) + "\n";
    return text;
}

}  // namespace iolaus::insight
