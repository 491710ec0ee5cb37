// Where MPI libraries show that they poll. Outside an MPI call, each hook only passes the call on.
#include <sched.h>

#include "proxy/preload/next_symbol.hpp"
#include "proxy/preload/waiter.hpp"

using iolaus::preload::NextSymbol;
using iolaus::preload::this_waiter;
using iolaus::preload::yield_core;

/// Open MPI, Intel MPI and MPICH 5 yield after an empty poll, because the proxy told them to.
IOLAUS_HOOK int sched_yield() noexcept {
    if (!this_waiter.in_call()) return yield_core();
    this_waiter.library_yielded();
    return 0;
}

/// Open MPI: a poll that does not yield has made progress.
IOLAUS_HOOK int opal_progress() {
    static constinit NextSymbol<int()> next("opal_progress");
    auto* const poll = next.get(__builtin_return_address(0));
    if (poll == nullptr) return 0;
    const unsigned yields = this_waiter.yields();
    const int events = poll();  // before version 5 there is no result, and callers ignore this one
    if (this_waiter.in_call() && this_waiter.yields() == yields) this_waiter.progressed();
    return events;
}

/// Any library over UCX.
IOLAUS_HOOK unsigned ucp_worker_progress(void* worker) {
    static constinit NextSymbol<unsigned(void*)> next("ucp_worker_progress");
    auto* const poll = next.get(__builtin_return_address(0));
    if (poll == nullptr) return 0;
    const unsigned events = poll(worker);
    if (this_waiter.in_call()) this_waiter.network_polled(events > 0);
    return events;
}

/// A program built with AddressSanitizer would refuse to start behind a preloaded library.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the sanitizer's name for it
IOLAUS_HOOK const char* __asan_default_options() {
    return "verify_asan_link_order=0";
}
