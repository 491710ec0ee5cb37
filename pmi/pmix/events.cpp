// Upcalls for a rank's abort or finalize, its messages for the user, and its events for other ranks.
#include <memory>

#include "pmi/pmix/upcalls.hpp"

namespace iolaus::pmix {
namespace {

/// Marks the events that we raise, so that they are not forwarded again.
constexpr const char* already_forwarded = "iolaus.forwarded";

/// The rank's call returns only once the proxy has the request, so the proxy cannot see the rank exit first.
pmix_status_t tell_proxy_first(ProxyRequest::Body request, pmix_op_cbfunc_t callback, void* context) {
    Server::instance().ask(std::move(request),
                           [=](const Reply& /*reply*/) { callback(PMIX_SUCCESS, context); });
    return PMIX_SUCCESS;
}

void log_line(Process rank, std::string text, std::string subject) {
    if (!text.ends_with('\n')) text += '\n';
    Server::instance().send(Log{rank, std::move(text), std::move(subject)});
}

/// Open MPI names the file and topic of each help text, which all its ranks may send at once.
std::string subject_of(InfoView directives) {
    const auto file = text_of(find(directives, PMIX_LOG_KEY));
    const auto topic = text_of(find(directives, PMIX_LOG_VAL));
    const bool wants_all = find(directives, PMIX_LOG_AGG) != nullptr && !is_set(directives, PMIX_LOG_AGG);
    return file && topic && !wants_all ? *file + "/" + *topic : "";
}

RangeSet other_hosts_in_range(Process source, pmix_data_range_t range) {
    RangeSet hosts;
    for (const auto& [id, job] : Server::instance().jobs) {
        if (range == PMIX_RANGE_NAMESPACE && id != source.job) continue;
        for (const auto& [host, node] : job.nodes) hosts.add(host);
    }
    hosts.remove({Server::instance().start.host});
    return hosts;
}

void raise_event(pmix_status_t code, Process source, pmix_data_range_t range, InfoList details) {
    details.add_flag(already_forwarded);
    const auto kept = std::make_shared<InfoList>(std::move(details));
    const auto proc = std::make_shared<pmix_proc_t>(Server::instance().proc_of(source));
    call_library(
        [&](auto done, void* context) {
            return PMIx_Notify_event(code, proc.get(), range, kept->data(), kept->size(), done, context);
        },
        [kept, proc](pmix_status_t /*status*/) {});
}

}  // namespace

pmix_status_t on_finalized(const pmix_proc_t* proc, void* /*object*/, pmix_op_cbfunc_t callback,
                           void* context) {
    const auto rank = Server::instance().process_of(*proc);
    return rank ? tell_proxy_first(Finalize{*rank}, callback, context) : PMIX_OPERATION_SUCCEEDED;
}

pmix_status_t on_abort(const pmix_proc_t* proc, void* /*object*/, int code, const char* message,
                       pmix_proc_t* /*victims*/, std::size_t /*count*/, pmix_op_cbfunc_t callback,
                       void* context) {
    const auto rank = Server::instance().process_of(*proc);
    if (!rank) return PMIX_ERR_BAD_PARAM;
    const std::string text = message == nullptr ? "" : message;
    if (!text.empty() && text != "N/A") log_line(*rank, text, "");
    return tell_proxy_first(Abort{*rank, code}, callback, context);
}

void on_log(const pmix_proc_t* proc, const pmix_info_t* entries, std::size_t count, const pmix_info_t* info,
            std::size_t info_count, pmix_op_cbfunc_t callback, void* context) {
    const auto rank = proc == nullptr ? std::nullopt : Server::instance().process_of(*proc);
    pmix_status_t status = PMIX_ERR_NOT_SUPPORTED;
    for (const pmix_info_t& entry : InfoView(entries, count)) {
        const auto text = text_of(&entry);
        if (!rank || !text || !(has_key(entry, PMIX_LOG_STDERR) || has_key(entry, PMIX_LOG_STDOUT))) continue;
        log_line(*rank, *text, subject_of({info, info_count}));
        status = PMIX_SUCCESS;
    }
    // The library holds a lock that the callback takes.
    if (callback != nullptr) run_on_library_thread([=] { callback(status, context); });
}

pmix_status_t on_event(pmix_status_t code, const pmix_proc_t* source, pmix_data_range_t range,
                       pmix_info_t* info, std::size_t info_count, pmix_op_cbfunc_t /*callback*/,
                       void* /*context*/) {
    const InfoView details(info, info_count);
    const auto rank = source == nullptr ? std::nullopt : Server::instance().process_of(*source);
    const bool stays_here =
        range == PMIX_RANGE_RM || range == PMIX_RANGE_LOCAL || range == PMIX_RANGE_PROC_LOCAL;
    if (rank && !stays_here && !is_set(details, already_forwarded)) {
        Server::instance().send_to_peers(other_hosts_in_range(*rank, range),
                                         Event{code, *rank, range, pack(details)});
    }
    return PMIX_OPERATION_SUCCEEDED;
}

void deliver_event(const Event& event) {
    InfoList details;
    if (details.unpack(event.packed_info))
        raise_event(event.code, event.source, event.range, std::move(details));
}

void announce_death(Process dead) {
    const pmix_proc_t proc = Server::instance().proc_of(dead);
    InfoList details;
    details.add(PMIX_EVENT_AFFECTED_PROC, &proc, PMIX_PROC);
    details.add_flag(PMIX_EVENT_NON_DEFAULT);
    raise_event(PMIX_ERR_PROC_ABORTED, dead, PMIX_RANGE_LOCAL, std::move(details));
}

}  // namespace iolaus::pmix
