// Process groups, on which Open MPI 5 builds the communicators of MPI Sessions.
#include <algorithm>

#include "pmi/pmix/upcalls.hpp"

namespace iolaus::pmix {
namespace {

/// No two hosts propose the same number, and none proposes one twice.
std::size_t propose_context_id() {
    static std::uint32_t proposals = 0;
    return (std::size_t{Server::instance().start.host} + 1) << 32 | ++proposals;
}

/// Before version 6, the library puts all that members share in the endpoint data. Since then,
/// it comes in lists that begin with their owner.
bool is_shared_with_members(const pmix_info_t& directive) {
    if (has_key(directive, PMIX_GROUP_ENDPT_DATA)) return true;
    if (!std::string_view(directive.key).starts_with(PMIX_GROUP_INFO)) return false;
    const InfoView list = list_of(directive);
    return !list.empty() && (has_key(list.front(), PMIX_PROCID) || !has_key(directive, PMIX_GROUP_INFO));
}

std::string contribution_of_this_host(InfoView directives) {
    InfoList part;
    const std::size_t proposal = propose_context_id();
    part.add(PMIX_GROUP_CONTEXT_ID, &proposal, PMIX_SIZE);
    for (const pmix_info_t& directive : directives) {
        if (is_shared_with_members(directive)) part.add(directive);
    }
    return pack(part.view());
}

InfoList merge_contributions(InfoView parts, const std::vector<pmix_proc_t>& procs) {
    InfoList result;
    std::size_t context_id = SIZE_MAX;
    std::string endpoints;
    for (const pmix_info_t& part : parts) {
        if (has_key(part, PMIX_GROUP_CONTEXT_ID)) {
            context_id = std::min(context_id, part.value.data.size);
        } else if (has_key(part, PMIX_GROUP_ENDPT_DATA)) {
            endpoints.append(part.value.data.bo.bytes, part.value.data.bo.size);
        } else {
            result.add(part);
        }
    }
    result.add(PMIX_GROUP_CONTEXT_ID, &context_id, PMIX_SIZE);
    result.add_procs(PMIX_GROUP_MEMBERSHIP, procs);
    if (!endpoints.empty()) result.add_bytes(PMIX_GROUP_ENDPT_DATA, std::move(endpoints));
    return result;
}

struct GroupUpcall {
    std::string name;
    std::vector<pmix_proc_t> procs;
    Members members;
    pmix_info_cbfunc_t callback;
    void* context;

    void answer(pmix_status_t status, InfoList result = {}) const {
        hand_over(status, std::move(result), callback, context);
    }
};

void construct_group(const GroupUpcall& group, const std::string& contribution) {
    gather("construct " + group.name, group.members, contribution, [group](const Reply& reply) {
        InfoList parts;
        if (!parts.unpack(reply.data)) return group.answer(PMIX_ERR_UNPACK_FAILURE);
        Server::instance().groups[group.name] = group.procs;
        group.answer(PMIX_SUCCESS, merge_contributions(parts.view(), group.procs));
    });
}

}  // namespace

// NOLINTNEXTLINE(readability-non-const-parameter): the library's signature
pmix_status_t on_group(pmix_group_operation_t operation, char* name, const pmix_proc_t* procs,
                       std::size_t count, const pmix_info_t* info, std::size_t info_count,
                       pmix_info_cbfunc_t callback, void* context) {
    const InfoView directives(info, info_count);
    const auto members = members_of({procs, count});
    if (!members || members->empty()) return PMIX_ERR_BAD_PARAM;
    const GroupUpcall group{name, {procs, procs + count}, *members, callback, context};

    if (operation == PMIX_GROUP_DESTRUCT) {
        Server::instance().groups.erase(group.name);
        // Version 5 would make this upcall twice, and hang, if it were answered later.
        if (is_set(directives, PMIX_GROUP_LOCAL_ONLY)) return PMIX_OPERATION_SUCCEEDED;
        gather("destruct " + group.name, group.members, "",
               [group](const Reply& reply) { group.answer(status_of(reply.outcome)); });
        return PMIX_SUCCESS;
    }
    Server::instance().ask(
        CheckGroup{group.members},
        [group, contribution = contribution_of_this_host(directives),
         has_outsiders = find(directives, PMIX_GROUP_ADD_MEMBERS) != nullptr](const Reply& check) {
            if (has_outsiders || check.outcome != Outcome::done) return group.answer(PMIX_ERR_NOT_SUPPORTED);
            construct_group(group, contribution);
        });
    return PMIX_SUCCESS;
}

}  // namespace iolaus::pmix
