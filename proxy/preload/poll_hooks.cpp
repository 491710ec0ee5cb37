// Hooks on the functions that MPI libraries call as they poll. Outside an MPI call, each only passes it on.
#include <sched.h>

#include <cstdlib>

#include "proxy/preload/next_symbol.hpp"
#include "proxy/preload/waiter.hpp"

using iolaus::preload::NextSymbol;
using iolaus::preload::this_rank;
using iolaus::preload::this_waiter;
using iolaus::preload::yield_core;

namespace {

/// A job that is only measured starts without the variable, and gets its effect when the mode first needs it.
void make_open_mpi_yield() {
    static constinit std::atomic<bool> is_done = false;
    if (is_done.load(std::memory_order_relaxed) || is_done.exchange(true)) return;
    if (std::getenv("OMPI_MCA_mpi_yield_when_idle") != nullptr) return;
    void* set_yield = iolaus::preload::find_next("opal_progress_set_yield_when_idle", nullptr);
    if (set_yield != nullptr) reinterpret_cast<bool (*)(bool)>(set_yield)(true);
}

}  // namespace

/// Open MPI, Intel MPI and MPICH 5 can be told to yield after an empty poll.
IOLAUS_HOOK int sched_yield() noexcept {
    if (!this_waiter.in_call()) return yield_core();
    if (!this_rank.pauses()) return this_rank.forwards_yields() ? yield_core() : 0;
    this_waiter.library_yielded();
    return 0;
}

/// In Open MPI, a poll that does not yield has made progress.
IOLAUS_HOOK int opal_progress() {
    static constinit NextSymbol<int()> next("opal_progress");
    auto* const poll = next.get(__builtin_return_address(0));
    if (poll == nullptr) return 0;
    if (!this_waiter.in_call() || !this_rank.pauses()) return poll();
    make_open_mpi_yield();
    const unsigned yields = this_waiter.yields();
    const int events = poll();  // before version 5 there is no result, and callers ignore this one
    if (this_waiter.yields() == yields) this_waiter.progressed();
    // An idle MPI_Recv polls UCX many times between two of these calls, which must not look like progress.
    this_waiter.forget_yields();
    return events;
}

/// Any library over UCX.
IOLAUS_HOOK unsigned ucp_worker_progress(void* worker) {
    static constinit NextSymbol<unsigned(void*)> next("ucp_worker_progress");
    auto* const poll = next.get(__builtin_return_address(0));
    if (poll == nullptr) return 0;
    const unsigned events = poll(worker);
    if (this_waiter.in_call()) this_waiter.network_polled(worker, events > 0);
    return events;
}

/// A program built with AddressSanitizer would refuse to start behind a preloaded library.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the sanitizer's name for it
IOLAUS_HOOK const char* __asan_default_options() {
    return "verify_asan_link_order=0";
}
