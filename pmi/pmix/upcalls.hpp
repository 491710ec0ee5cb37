// What the server does for libpmix (on_...) and for its proxy, by the file that does it.
// main.cpp hands the upcalls to the library. All of this runs on the library's thread.
#pragma once

#include <type_traits>

#include "pmi/pmix/server.hpp"

namespace iolaus::pmix {

/// Declares a function with the signature of a member of the library's table.
template <typename Pointer>
using Upcall = std::remove_pointer_t<Pointer>;

// registration.cpp
void register_job(Job job);
void forget_job(JobId id);

// collectives.cpp
Upcall<pmix_server_fencenb_fn_t> on_fence;
Upcall<pmix_server_connect_fn_t> on_connect_or_disconnect;
Upcall<pmix_server_dmodex_req_fn_t> on_direct_modex;
void serve_fetch(const Fetch& fetch);
void stop_waiting_for(Process dead);
/// Returns nothing if one of the processes belongs to no registered job.
std::optional<Members> members_of(std::span<const pmix_proc_t> procs);
/// A fence of the hosts that run the members. The reply holds the data of them all.
void gather(const std::string& kind, const Members& members, std::string data, Server::OnReply done);

// groups.cpp
Upcall<pmix_server_grp_fn_t> on_group;

// events.cpp
Upcall<pmix_server_client_finalized_fn_t> on_finalized;
Upcall<pmix_server_abort_fn_t> on_abort;
Upcall<pmix_server_log_fn_t> on_log;
Upcall<pmix_server_notify_event_fn_t> on_event;
void deliver_event(const Event& event);
void announce_death(Process dead);

// names.cpp
Upcall<pmix_server_publish_fn_t> on_publish;
Upcall<pmix_server_lookup_fn_t> on_lookup;
Upcall<pmix_server_unpublish_fn_t> on_unpublish;

// spawn.cpp
Upcall<pmix_server_spawn_fn_t> on_spawn;

// queries.cpp
Upcall<pmix_server_query_fn_t> on_query;

}  // namespace iolaus::pmix
