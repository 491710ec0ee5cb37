// Hooks for the MPI functions of mpi_calls.def, under both their names: Fortran bindings and profilers
// call PMPI_Send where a C program calls MPI_Send.
//
// No MPI header is needed. Every argument is an integer or a pointer, which x86-64 and AArch64 pass in one
// word each, so a hook passes on as many words as the longest call has. The callee ignores the excess.
#include <array>
#include <cstring>
#include <type_traits>

#include "proxy/preload/intel_mpi.hpp"
#include "proxy/preload/next_symbol.hpp"
#include "proxy/preload/waiter.hpp"
#include "proxy/preload/weak_references.hpp"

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

// The kinds of hook. Each run() is given the function to call, with its arguments bound, and then the
// arguments.

struct Communicates {
    static int run(const auto& call, auto... /*arguments*/) { return this_waiter.communicate(call); }
};

/// The argument at `FlagIndex` points to an int that stays zero if the test finds nothing.
template <std::size_t FlagIndex>
struct Tests {
    static int run(const auto& call, auto... arguments) {
        const int result = this_waiter.test(call);
        if (result == mpi_success && int_at(std::array{arguments...}[FlagIndex]) == 0) {
            this_waiter.test_failed();
        } else {
            this_waiter.advanced();
        }
        return result;
    }
};

/// A null request passes every test, so success is progress only if it changes the handle.
struct TestsRequest {
    static int run(const auto& call, Word request, Word flag, auto... /*arguments*/) {
        const int handle = int_at(request);
        const int result = this_waiter.test(call);
        if (result != mpi_success || int_at(request) != handle) {
            this_waiter.advanced();
        } else if (int_at(flag) == 0) {
            this_waiter.test_failed();
        } else {
            this_waiter.tested_null_request();
        }
        return result;
    }
};

struct StartsSession {
    static int run(const auto& call, auto... /*arguments*/) {
        this_rank.set_threaded(true);
        RankSlot& slot = this_rank.slot();
        if (slot.init_began == 0) slot.init_began = monotonic_time().count();
        const IntelYieldSetting setting;
        if (setting.is_applied()) this_rank.set_made_library_yield();
        const int result = this_waiter.initialise(call);
        if (slot.init_returned == 0) slot.init_returned = monotonic_time().count();
        return result;
    }
};

struct Initialises : StartsSession {
    static int run(const auto& call, auto... /*arguments*/) {
        const bool had_session = this_rank.threaded();
        const int result = StartsSession::run(call);
        if (result == mpi_success && !had_session) this_rank.set_threaded(allows_threads());
        return result;
    }

    static bool allows_threads() {
        constexpr int thread_multiple = 3;  // the lowest value that any ABI has for it
        auto* query = reinterpret_cast<int (*)(int*)>(find_next("PMPI_Query_thread", nullptr));
        int level = 0;
        return query == nullptr || query(&level) != mpi_success || level >= thread_multiple;
    }
};

/// The target of one hook. There are hundreds of hooks, so each is only a jump into the shared code below.
struct HookTarget {
    const char* name;
    const char* pmpi_name;
    MpiCall call;
    bool is_collective;
    MpiFunction* wrapper;
    std::atomic<JumpTarget*> jump;  ///< first_call(), then the wrapper or a profiler
    std::atomic<MpiFunction*> next = nullptr;
};

/// Tells the shared code which hook was called. As an argument, it would displace the caller's.
constinit thread_local HookTarget* current_hook = nullptr;

template <typename Kind>
[[gnu::flatten, gnu::noinline]] int wrap_fully(IOLAUS_PARAMETERS) {
    const HookTarget& hook = *current_hook;
    MpiFunction* next = hook.next.load(std::memory_order_relaxed);
    const auto call = [&] { return next(IOLAUS_ARGUMENTS); };
    if (std::is_base_of_v<StartsSession, Kind>) {
        clear_weak_references_to_missing_functions();
        this_rank.attach();
    }
    if (!this_rank.is_attached()) return call();
    return this_waiter.publish(hook.call, hook.is_collective,
                               [&] { return Kind::run(call, IOLAUS_ARGUMENTS); });
}

/// Every message passes here. The usual case calls nothing before MPI, so no argument has to be saved.
template <typename Kind>
int wrap(IOLAUS_PARAMETERS) {
    if (std::is_same_v<Kind, Communicates> && this_waiter.is_routine()) [[likely]] {
        const HookTarget& hook = *current_hook;
        MpiFunction* next = hook.next.load(std::memory_order_relaxed);
        return this_waiter.communicate_routinely(hook.call, hook.is_collective,
                                                 [=] { return next(IOLAUS_ARGUMENTS); });
    }
    return wrap_fully<Kind>(IOLAUS_ARGUMENTS);
}

/// Returns null in a program that found our symbol, but has no MPI library.
[[gnu::noinline]] JumpTarget* resolve(HookTarget& hook, const void* caller) {
    void* next = find_next(hook.name, caller);
    if (next == nullptr) return nullptr;
    hook.next = reinterpret_cast<MpiFunction*>(next);
    // A profiler will call our PMPI hook. Jumping straight to it lets it see who called.
    const void* profiled = find_next(hook.pmpi_name, caller);
    const bool is_profiler = profiled != nullptr && !in_same_library(next, profiled);
    auto* target = reinterpret_cast<JumpTarget*>(is_profiler ? next : reinterpret_cast<void*>(hook.wrapper));
    hook.jump = target;
    return target;
}

int first_call(IOLAUS_REGISTER_PARAMETERS) {
    JumpTarget* target = resolve(*current_hook, __builtin_return_address(0));
    if (target == nullptr) return mpi_failure;
    return target(IOLAUS_REGISTER_ARGUMENTS);
}

}  // namespace

#define IOLAUS_DEFINE_HOOK(Kind, group, call, symbol, pmpi_symbol)                   \
    IOLAUS_HOOK int symbol(IOLAUS_REGISTER_PARAMETERS) {                             \
        constexpr bool is_collective = CallGroup::group == CallGroup::collective;    \
        static constinit HookTarget hook{#symbol,       #pmpi_symbol, MpiCall::call, \
                                         is_collective, wrap<Kind>,   first_call};   \
        current_hook = &hook;                                                        \
        return hook.jump.load(std::memory_order_acquire)(IOLAUS_REGISTER_ARGUMENTS); \
    }
#define IOLAUS_DEFINE_HOOKS(Kind, group, call, name)               \
    IOLAUS_DEFINE_HOOK(Kind, group, call, MPI_##name, PMPI_##name) \
    IOLAUS_DEFINE_HOOK(Kind, group, call, PMPI_##name, PMPI_##name)
#define IOLAUS_CALL(Kind, group, name) IOLAUS_DEFINE_HOOKS(Kind, group, name, name)
#define IOLAUS_LARGE_COUNT(group, name) IOLAUS_DEFINE_HOOKS(Communicates, group, name, name##_c)

#include "proxy/preload/mpi_calls.def"

}  // namespace iolaus::preload
