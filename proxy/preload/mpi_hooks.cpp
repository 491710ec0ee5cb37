// Stand-ins for the MPI functions of mpi_calls.def, under both their names: Fortran bindings and profilers
// call PMPI_Send where a C program calls MPI_Send.
//
// No MPI header is needed. Every argument is an integer or a pointer, which x86-64 and AArch64 pass in one
// word each, so a stand-in hands on as many words as the longest call has. The callee ignores the excess.
#include <array>
#include <cstring>
#include <type_traits>

#include "proxy/preload/next_symbol.hpp"
#include "proxy/preload/waiter.hpp"

#define IOLAUS_PARAMETERS \
    Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k, Word l, Word m
#define IOLAUS_ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m

// A function that ends in a tail call need only name the arguments that come in registers: those on the
// stack stay where they are. This is why the library must always be optimised.
#if defined(__x86_64__)
#define IOLAUS_REGISTER_PARAMETERS Word a, Word b, Word c, Word d, Word e, Word f
#define IOLAUS_REGISTER_ARGUMENTS a, b, c, d, e, f
#elif defined(__aarch64__)
#define IOLAUS_REGISTER_PARAMETERS Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h
#define IOLAUS_REGISTER_ARGUMENTS a, b, c, d, e, f, g, h
#else
#error "the calling convention of this processor is not known"
#endif

namespace iolaus::preload {
namespace {

using Word = void*;
using MpiFunction = int(IOLAUS_PARAMETERS);
using JumpTarget = int(IOLAUS_REGISTER_PARAMETERS);

constexpr int mpi_success = 0;
constexpr int mpi_failure = 1;

int int_at(Word address) {
    int value = 0;
    if (address != nullptr) std::memcpy(&value, address, sizeof(value));
    return value;
}

// The kinds of call. Each is given the function to call, with its arguments bound.

struct Communicates {
    static int run(const auto& call, auto... /*arguments*/) {
        return this_rank.is_attached() ? this_waiter.communicate(call) : call();
    }
};

/// The argument at `FlagIndex` points to an int that stays zero while there is nothing.
template <std::size_t FlagIndex>
struct Tests {
    static int run(const auto& call, auto... arguments) {
        if (!this_rank.is_attached()) return call();
        const int result = this_waiter.test(call);
        if (result == mpi_success && int_at(std::array{arguments...}[FlagIndex]) == 0) {
            this_waiter.test_failed();
        } else {
            this_waiter.progressed();
        }
        return result;
    }
};

/// A null request passes every test, so success is progress only if it changes the handle.
struct TestsRequest {
    static int run(const auto& call, Word request, Word flag, auto... /*arguments*/) {
        if (!this_rank.is_attached()) return call();
        const int handle = int_at(request);
        const int result = this_waiter.test(call);
        if (result != mpi_success || int_at(request) != handle) {
            this_waiter.progressed();
        } else if (int_at(flag) == 0) {
            this_waiter.test_failed();
        } else {
            this_waiter.test_told_nothing();
        }
        return result;
    }
};

struct StartsSession {
    static int run(const auto& call, auto... /*arguments*/) {
        this_rank.attach();
        this_rank.set_threaded(true);
        return this_rank.is_attached() ? this_waiter.initialise(call) : call();
    }
};

struct Initialises {
    static int run(const auto& call, auto... /*arguments*/) {
        const bool had_session = this_rank.threaded();
        const int result = StartsSession::run(call);
        if (result == mpi_success && !had_session) this_rank.set_threaded(allows_threads());
        return result;
    }

    static bool allows_threads() {
        constexpr int thread_multiple = 3;  // the least that any ABI has for it
        auto* query = reinterpret_cast<int (*)(int*)>(find_next("PMPI_Query_thread", nullptr));
        int level = 0;
        return query == nullptr || query(&level) != mpi_success || level >= thread_multiple;
    }
};

/// Where one stand-in leads. There are hundreds, so each is only a jump, and they share the code below.
struct HookTarget {
    const char* name;
    const char* pmpi_name;
    MpiFunction* watcher;
    std::atomic<JumpTarget*> target;  ///< first_call(), then the watcher or a profiler
    std::atomic<MpiFunction*> next = nullptr;
};

/// Passed aside, so that the arguments stay where the caller put them.
constinit thread_local HookTarget* route_taken = nullptr;

template <typename Kind>
[[gnu::flatten, gnu::noinline]] int watch_fully(IOLAUS_PARAMETERS) {
    MpiFunction* next = route_taken->next.load(std::memory_order_relaxed);
    return Kind::run([&] { return next(IOLAUS_ARGUMENTS); }, IOLAUS_ARGUMENTS);
}

/// Every message passes here. Its usual case calls nothing before MPI, so no argument has to be saved.
template <typename Kind>
int watch(IOLAUS_PARAMETERS) {
    if (std::is_same_v<Kind, Communicates> && this_waiter.is_routine()) [[likely]] {
        MpiFunction* next = route_taken->next.load(std::memory_order_relaxed);
        return this_waiter.communicate_routinely([=] { return next(IOLAUS_ARGUMENTS); });
    }
    return watch_fully<Kind>(IOLAUS_ARGUMENTS);
}

/// Null for a program that found our name, and has no MPI.
[[gnu::noinline]] JumpTarget* resolve(HookTarget& route, const void* caller) {
    void* next = find_next(route.name, caller);
    if (next == nullptr) return nullptr;
    route.next = reinterpret_cast<MpiFunction*>(next);
    // A profiler comes back to us by the PMPI name. Staying out of its way lets it see who called.
    const void* profiled = find_next(route.pmpi_name, caller);
    const bool is_profiler = profiled != nullptr && !in_same_library(next, profiled);
    auto* target = reinterpret_cast<JumpTarget*>(is_profiler ? next : reinterpret_cast<void*>(route.watcher));
    route.target = target;
    return target;
}

int first_call(IOLAUS_REGISTER_PARAMETERS) {
    JumpTarget* target = resolve(*route_taken, __builtin_return_address(0));
    if (target == nullptr) return mpi_failure;
    return target(IOLAUS_REGISTER_ARGUMENTS);
}

}  // namespace

#define IOLAUS_STAND_IN(Kind, symbol, name)                                                 \
    IOLAUS_HOOK int symbol(IOLAUS_REGISTER_PARAMETERS) {                                    \
        static constinit HookTarget route{#symbol, "PMPI_" #name, watch<Kind>, first_call}; \
        route_taken = &route;                                                               \
        return route.target.load(std::memory_order_acquire)(IOLAUS_REGISTER_ARGUMENTS);     \
    }
#define IOLAUS_CALL(Kind, name)             \
    IOLAUS_STAND_IN(Kind, MPI_##name, name) \
    IOLAUS_STAND_IN(Kind, PMPI_##name, name)

#include "proxy/preload/mpi_calls.def"

}  // namespace iolaus::preload
