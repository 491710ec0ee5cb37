// PMIx_Query_info, answered from what this host knows.
#include <array>
#include <memory>

#include "base/text.hpp"
#include "pmi/pmix/upcalls.hpp"

namespace iolaus::pmix {
namespace {

/// Adds the answer under `key`, unless there is none.
using QueryAnswer = void (*)(const char* key, InfoView qualifiers, InfoList& answers);

void answer_namespaces(const char* key, InfoView /*qualifiers*/, InfoList& answers) {
    std::vector<std::string> names;
    for (const auto& [id, job] : Server::instance().jobs) names.push_back(job.name);
    answers.add_text(key, join(names, ","));
}

void answer_spawn_support(const char* key, InfoView /*qualifiers*/, InfoList& answers) {
    answers.add_text(key, join({PMIX_HOST, PMIX_HOSTFILE, PMIX_ADD_HOST, PMIX_ADD_HOSTFILE, PMIX_WDIR,
                                PMIX_PREFIX, PMIX_SET_ENVAR, PMIX_MAPBY, PMIX_BINDTO, PMIX_RANKBY, PMIX_PPR},
                               ","));
}

// There are no process sets, beyond the two that MPI defines for itself.
void answer_set_count(const char* key, InfoView /*qualifiers*/, InfoList& answers) {
    const std::size_t none = 0;
    answers.add(key, &none, PMIX_SIZE);
}

void answer_set_names(const char* key, InfoView /*qualifiers*/, InfoList& answers) {
    answers.add_text(key, "");
}

void answer_group_count(const char* key, InfoView /*qualifiers*/, InfoList& answers) {
    const std::size_t count = Server::instance().groups.size();
    answers.add(key, &count, PMIX_SIZE);
}

void answer_group_names(const char* key, InfoView /*qualifiers*/, InfoList& answers) {
    std::vector<std::string> names;
    for (const auto& [name, members] : Server::instance().groups) names.push_back(name);
    answers.add_text(key, join(names, ","));
}

void answer_group_members(const char* key, InfoView qualifiers, InfoList& answers) {
    const auto& groups = Server::instance().groups;
    const auto group = groups.find(text_of(find(qualifiers, PMIX_GROUP_ID)).value_or(""));
    if (group != groups.end()) answers.add_procs(key, group->second);
}

constexpr std::array<std::pair<const char*, QueryAnswer>, 7> known_queries = {{
    {PMIX_QUERY_NAMESPACES, answer_namespaces},
    {PMIX_QUERY_SPAWN_SUPPORT, answer_spawn_support},
    {PMIX_QUERY_NUM_PSETS, answer_set_count},
    {PMIX_QUERY_PSET_NAMES, answer_set_names},
    {PMIX_QUERY_NUM_GROUPS, answer_group_count},
    {PMIX_QUERY_GROUP_NAMES, answer_group_names},
    {PMIX_QUERY_GROUP_MEMBERSHIP, answer_group_members},
}};

}  // namespace

pmix_status_t on_query(pmix_proc_t* /*asker*/, pmix_query_t* queries, std::size_t count,
                       pmix_info_cbfunc_t callback, void* context) {
    const auto answers = std::make_shared<InfoList>();
    std::size_t asked = 0;
    for (const pmix_query_t& query : std::span(queries, count)) {
        for (const std::string& wanted : strings_of(query.keys)) {
            ++asked;
            for (const auto& [key, answer] : known_queries) {
                if (wanted == key) answer(key, {query.qualifiers, query.nqual}, *answers);
            }
        }
    }
    pmix_status_t status = answers->size() == asked ? PMIX_SUCCESS : PMIX_ERR_PARTIAL_SUCCESS;
    if (answers->size() == 0) status = PMIX_ERR_NOT_FOUND;
    run_on_library_thread([=] { hand_over(status, std::move(*answers), callback, context); });
    return PMIX_SUCCESS;
}

}  // namespace iolaus::pmix
