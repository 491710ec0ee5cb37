// Publish, lookup and unpublish. Open MPI needs them to spawn and connect, not only for MPI_Publish_name.
#include <fmt/core.h>

#include <memory>
#include <set>

#include "pmi/pmix/open_mpi_ports.hpp"
#include "pmi/pmix/upcalls.hpp"

namespace iolaus::pmix {
namespace {

/// Names are stored as text, which PMI and a name server also read. Other types are packed after this prefix.
constexpr std::string_view packed_mark = "pmix-packed:";
constexpr std::chrono::hours no_timeout(24 * 365);
/// A port that looks foreign is still waited for briefly, in case a later Open MPI numbers its jobs
/// differently.
constexpr std::chrono::seconds timeout_for_foreign_port(3);

/// Returns null if the publisher's job has ended.
std::set<std::string>* names_of(const pmix_proc_t& publisher) {
    Server& server = Server::instance();
    const auto process = server.process_of(publisher);
    return process ? &server.jobs.at(process->job).published_names[process->rank] : nullptr;
}

std::string to_stored_text(const pmix_info_t& entry) {
    if (auto text = text_of(&entry); text && !text->starts_with(packed_mark)) return *text;
    std::string text(packed_mark);
    for (const char byte : pack({&entry, 1})) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    return text;
}

void add_stored_text(InfoList& list, const std::string& name, const std::string& text) {
    if (!text.starts_with(packed_mark)) return list.add_text(name.c_str(), text);
    std::string bytes;
    for (std::size_t at = packed_mark.size(); at + 1 < text.size(); at += 2) {
        bytes += static_cast<char>(std::strtoul(text.substr(at, 2).c_str(), nullptr, 16));
    }
    list.unpack(bytes);  // what is malformed is not found
}

/// Makes all the requests, of which there is at least one, and calls back with their replies in order.
void ask_all(std::vector<ProxyRequest::Body> requests, std::function<void(const std::vector<Reply>&)> done) {
    struct Batch {
        std::vector<Reply> replies;
        std::size_t missing;
        decltype(done) on_complete;
    };
    const auto batch =
        std::make_shared<Batch>(Batch{std::vector<Reply>(requests.size()), requests.size(), std::move(done)});
    for (std::size_t i = 0; i < requests.size(); ++i) {
        Server::instance().ask(std::move(requests[i]), [batch, i](Reply& reply) {
            batch->replies[i] = std::move(reply);
            if (--batch->missing == 0) batch->on_complete(batch->replies);
        });
    }
}

pmix_status_t first_failure(const std::vector<Reply>& replies, pmix_status_t failure) {
    for (const Reply& reply : replies) {
        if (reply.outcome != Outcome::done) return status_of(reply.outcome, failure);
    }
    return PMIX_SUCCESS;
}

std::chrono::seconds timeout_of(InfoView directives) {
    if (!is_set(directives, PMIX_WAIT) && !number_of(find(directives, PMIX_WAIT))) return {};
    return time_limit_of(directives).value_or(no_timeout);
}

void explain_foreign_port(const pmix_proc_t& asker) {
    constexpr const char* text =
        "mpiexec: MPI_Comm_connect of Open MPI can reach only the running jobs of one mpiexec; start both "
        "programs with one, as in `mpiexec server : client`, or use MPI_Comm_spawn\n";
    if (const auto rank = Server::instance().process_of(asker))
        Server::instance().send(Log{*rank, text, "foreign port"});
}

/// The result borrows the values. The store does not know who published them.
std::vector<pmix_pdata_t> as_published(InfoView found, const pmix_proc_t& asker) {
    std::vector<pmix_pdata_t> data;
    for (const pmix_info_t& entry : found) {
        data.push_back({.proc = make_proc(asker.nspace, PMIX_RANK_WILDCARD), .value = entry.value});
        std::memcpy(data.back().key, entry.key, sizeof entry.key);
    }
    return data;
}

}  // namespace

pmix_status_t on_publish(const pmix_proc_t* proc, const pmix_info_t* info, std::size_t info_count,
                         pmix_op_cbfunc_t callback, void* context) {
    const InfoView entries(info, info_count);
    const bool read_once = number_of(find(entries, PMIX_PERSISTENCE)) == PMIX_PERSIST_FIRST_READ;
    std::vector<std::string> names;
    std::vector<ProxyRequest::Body> requests;
    for (const pmix_info_t& entry : entries) {
        if (std::string_view(entry.key).starts_with("pmix.")) continue;  // a directive
        names.emplace_back(entry.key);
        requests.emplace_back(Publish{entry.key, to_stored_text(entry), read_once});
    }
    if (requests.empty()) return PMIX_ERR_BAD_PARAM;
    ask_all(std::move(requests), [=, publisher = *proc](const std::vector<Reply>& replies) {
        std::set<std::string>* published = read_once ? nullptr : names_of(publisher);
        for (std::size_t i = 0; published != nullptr && i < names.size(); ++i) {
            if (replies[i].outcome == Outcome::done) published->insert(names[i]);
        }
        callback(first_failure(replies, PMIX_ERR_DUPLICATE_KEY), context);
    });
    return PMIX_SUCCESS;
}

pmix_status_t on_lookup(const pmix_proc_t* proc, char** keys, const pmix_info_t* info, std::size_t info_count,
                        pmix_lookup_cbfunc_t callback, void* context) {
    const std::vector<std::string> names = strings_of(keys);
    if (names.empty()) return PMIX_ERR_BAD_PARAM;
    std::vector<ProxyRequest::Body> requests;
    requests.reserve(names.size());
    for (const std::string& name : names) {
        const std::chrono::seconds timeout = timeout_of({info, info_count});
        requests.emplace_back(
            Lookup{name, awaits_foreign_port(name) ? std::min(timeout, timeout_for_foreign_port) : timeout});
    }
    ask_all(std::move(requests), [=, asker = *proc](const std::vector<Reply>& replies) {
        const auto found = std::make_shared<InfoList>();
        for (std::size_t i = 0; i < names.size(); ++i) {
            if (replies[i].outcome == Outcome::timed_out && awaits_foreign_port(names[i]))
                explain_foreign_port(asker);
            if (replies[i].outcome == Outcome::done) add_stored_text(*found, names[i], replies[i].data);
        }
        if (found->size() == 0) {
            const bool timed_out = first_failure(replies, PMIX_ERR_NOT_FOUND) == PMIX_ERR_TIMEOUT;
            return callback(timed_out ? PMIX_ERR_TIMEOUT : PMIX_ERR_NOT_FOUND, nullptr, 0, context);
        }
        const auto data = std::make_shared<std::vector<pmix_pdata_t>>(as_published(found->view(), asker));
        callback(PMIX_SUCCESS, data->data(), data->size(), context);
        run_on_library_thread([found, data] {});  // some versions read them after the callback returns
    });
    return PMIX_SUCCESS;
}

/// With no keys, it means all that the rank has published.
pmix_status_t on_unpublish(const pmix_proc_t* proc, char** keys, const pmix_info_t* /*info*/,
                           std::size_t /*info_count*/, pmix_op_cbfunc_t callback, void* context) {
    std::set<std::string>* published = names_of(*proc);
    if (published == nullptr) return PMIX_ERR_BAD_PARAM;
    std::vector<std::string> names = strings_of(keys);
    if (names.empty()) names.assign(published->begin(), published->end());
    if (names.empty()) return PMIX_OPERATION_SUCCEEDED;
    std::vector<ProxyRequest::Body> requests;
    for (const std::string& name : names) {
        published->erase(name);
        requests.emplace_back(Unpublish{name});
    }
    ask_all(std::move(requests), [=](const std::vector<Reply>& replies) {
        callback(first_failure(replies, PMIX_ERR_NOT_FOUND), context);
    });
    return PMIX_SUCCESS;
}

}  // namespace iolaus::pmix
