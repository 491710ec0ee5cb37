#include "proxy/insight/call_tracker.hpp"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>

namespace iolaus::insight {
namespace {

/// The breakpoint only counts. It sends no signal, and goes with its descriptor, so it cannot harm the thread.
Fd count_executions(pid_t thread, std::uint64_t address) {
    perf_event_attr event{};
    event.type = PERF_TYPE_BREAKPOINT;
    event.size = sizeof event;
    event.bp_type = HW_BREAKPOINT_X;
    event.bp_addr = address;
    event.bp_len = sizeof(long);
    event.exclude_kernel = 1;
    event.exclude_hv = 1;
    return Fd(static_cast<int>(syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC)));
}

bool has_counted(const Fd& breakpoint) {
    std::uint64_t count = 0;
    return read(breakpoint.get(), &count, sizeof count) != sizeof count || count > 0;
}

std::size_t hash_caller_state(pid_t thread, const UnwoundFrame& caller) {
    std::array<char, 4096> variables{};
    const iovec ours{.iov_base = variables.data(), .iov_len = variables.size()};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is in another process
    const iovec theirs{.iov_base = reinterpret_cast<void*>(caller.stack_pointer), .iov_len = variables.size()};
    process_vm_readv(thread, &ours, 1, &theirs, 1, 0);  // what cannot be read stays zero
    return std::hash<std::string_view>()({variables.data(), variables.size()}) ^ caller.address ^
           caller.saved_registers;
}

}  // namespace

bool CallTracker::observe(const UnwoundFrame* caller) {
    ++samples_;
    if (breakpoint_) {
        if (!has_counted(breakpoint_)) return true;
        // Each hit costs the thread microseconds, and one is enough to know.
        breakpoint_.reset();
        has_moved_ = true;
    }
    const auto state = caller != nullptr ? std::optional(hash_caller_state(thread_, *caller)) : std::nullopt;
    const bool is_same = std::exchange(last_state_, state) == state && state;
    if (samples_ > 1 && !is_same) has_moved_ = true;
    if (samples_ == 2 && is_same) breakpoint_ = count_executions(thread_, caller->address);
    return is_same;
}

}  // namespace iolaus::insight
