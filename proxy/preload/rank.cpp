#include "proxy/preload/rank.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "proxy/preload/old_glibc.hpp"

namespace iolaus::preload {
namespace {

// These are low, since a loop that works for less than this between its tests is put to sleep.
constexpr Nanos compiled_loop = 200ns;
constexpr Nanos python_loop = 800ns;

Nanos read_clock(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return std::chrono::seconds(time.tv_sec) + Nanos(time.tv_nsec);
}

/// Returns null if the file cannot be mapped, or has no such slot.
WaitShm* map_shm(const char* path, std::size_t slot) {
    const int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0) return nullptr;
    const off_t end = lseek(file, 0, SEEK_END);  // fstat would need glibc 2.33
    const std::size_t size = end > 0 ? static_cast<std::size_t>(end) : 0;
    void* memory = slot < size && WaitShm::size_for(slot + 1) <= size
                       ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    close(file);
    return memory == MAP_FAILED ? nullptr : static_cast<WaitShm*>(memory);
}

}  // namespace

Nanos monotonic_time() {
    return read_clock(CLOCK_MONOTONIC);
}

Nanos coarse_time() {
    return read_clock(CLOCK_MONOTONIC_COARSE);
}

Nanos thread_cpu_time() {
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

int yield_core() {
    return static_cast<int>(syscall(SYS_sched_yield));
}

void Rank::attach() {
    const char* path = std::getenv(shm_variable);
    const char* number = std::getenv(slot_variable);
    if (path == nullptr || number == nullptr) return;
    if (!is_attached()) {
        std::size_t index = 0;
        std::from_chars(number, number + std::strlen(number), index);  // strtoul may need glibc 2.38
        WaitShm* shm = map_shm(path, index);
        if (shm == nullptr) return;
        slot_ = &shm->slot(index);
        futex_bit_ = 1U << (index % 32);
        slot_->is_python = dlsym(RTLD_DEFAULT, "Py_IsInitialized") != nullptr;
        dlerror();
        bare_loop_ = slot_->is_python ? python_loop : compiled_loop;
        shm_.store(shm, std::memory_order_release);
    }
    slot_->attached = true;
}

ThreadSlot& Rank::claim_thread_slot() {
    const auto self = static_cast<std::int32_t>(syscall(SYS_gettid));
    const int programs_errno = errno;
    std::uint32_t index = 0;
    for (; index < RankSlot::most_threads - 1; ++index) {
        std::int32_t owner = slot_->threads[index].thread_id;
        const bool is_free = owner == 0 || owner == self || (sched_getscheduler(owner) < 0 && errno == ESRCH);
        if (is_free && slot_->threads[index].thread_id.compare_exchange_strong(owner, self)) break;
    }
    errno = programs_errno;
    slot_->threads[index].thread_id = self;
    std::uint32_t used = slot_->threads_used;
    while (used <= index && !slot_->threads_used.compare_exchange_weak(used, index + 1)) {
    }
    return slot_->threads[index];
}

void Rank::enter(bool blocking) {
    ++threads_inside_;
    if (blocking) ++calls_begun_;
    if (nappers_with_lock_ > 0 || (blocking && nappers_ > 0)) futex_wake(futex_bit_);
}

bool Rank::nap(Nanos length, unsigned calls_seen, bool may_hold_lock) {
    const auto undisturbed = [&] {
        return calls_begun_ == calls_seen && (!may_hold_lock || threads_inside_ <= 1);
    };
    std::atomic<int>& nappers = may_hold_lock ? nappers_with_lock_ : nappers_;
    // In this order, a thread that enters is either noticed here, or changes the futex after it was read.
    const std::uint32_t last_seen = shm().futex;
    ++nappers;
    if (undisturbed()) futex_wait(last_seen, length);
    --nappers;
    return undisturbed();
}

void Rank::wake_neighbours() {
    futex_wake(FUTEX_BITSET_MATCH_ANY);
}

void Rank::futex_wait(std::uint32_t last_seen, Nanos length) {
    const Nanos end = monotonic_time() + length;
    const timespec deadline{end / 1s, (end % 1s).count()};
    const int programs_errno = errno;
    // However this ends, the caller polls again.
    syscall(SYS_futex, &shm().futex, FUTEX_WAIT_BITSET, last_seen, &deadline, nullptr, futex_bit_);
    errno = programs_errno;
}

void Rank::futex_wake(std::uint32_t futex_bits) {
    ++shm().futex;
    syscall(SYS_futex, &shm().futex, FUTEX_WAKE_BITSET, INT_MAX, nullptr, nullptr, futex_bits);
}

}  // namespace iolaus::preload
