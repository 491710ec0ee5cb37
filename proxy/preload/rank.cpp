#include "proxy/preload/rank.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdlib>
#include <ctime>

namespace iolaus::preload {
namespace {

// Low, since a loop that works for less than this between its tests is put to sleep.
constexpr Nanos compiled_loop = 200ns;
constexpr Nanos python_loop = 800ns;

Nanos read_clock(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return std::chrono::seconds(time.tv_sec) + Nanos(time.tv_nsec);
}

/// Null where the file cannot be mapped, or has no such seat.
Board* map_board(const char* path, std::size_t seat) {
    const int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0) return nullptr;
    struct stat status {};
    const std::size_t size = fstat(file, &status) == 0 ? static_cast<std::size_t>(status.st_size) : 0;
    void* memory = seat < size && Board::size_for(seat + 1) <= size
                       ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    close(file);
    return memory == MAP_FAILED ? nullptr : static_cast<Board*>(memory);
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

void Rank::take_seat() {
    const char* path = std::getenv(board_variable);
    const char* number = std::getenv(seat_variable);
    if (path == nullptr || number == nullptr) return;
    if (!seated()) {
        const std::size_t index = std::strtoul(number, nullptr, 10);
        Board* board = map_board(path, index);
        if (board == nullptr) return;
        seat_ = &board->seat(index);
        tone_ = 1U << (index % 32);
        bare_loop_ = dlsym(RTLD_DEFAULT, "Py_IsInitialized") != nullptr ? python_loop : compiled_loop;
        dlerror();
        board_.store(board, std::memory_order_release);
    }
    seat_->arrived = true;
}

void Rank::enter(bool blocking) {
    ++threads_inside_;
    if (blocking) ++calls_begun_;
    if (nappers_with_lock_ > 0 || (blocking && nappers_ > 0)) ring(tone_);
}

bool Rank::nap(Nanos length, unsigned calls_seen, bool may_hold_lock) {
    const auto undisturbed = [&] {
        return calls_begun_ == calls_seen && (!may_hold_lock || threads_inside_ <= 1);
    };
    std::atomic<int>& nappers = may_hold_lock ? nappers_with_lock_ : nappers_;
    // In this order, a thread that enters is either noticed here or rings after the bell was read.
    const std::uint32_t last_heard = board().bell;
    ++nappers;
    if (undisturbed()) await_bell(last_heard, length);
    --nappers;
    return undisturbed();
}

void Rank::wake_neighbours() {
    ring(FUTEX_BITSET_MATCH_ANY);
}

void Rank::await_bell(std::uint32_t last_heard, Nanos length) {
    const Nanos end = monotonic_time() + length;
    const timespec deadline{end / 1s, (end % 1s).count()};
    const int programs_errno = errno;
    // However this ends, the caller polls again.
    syscall(SYS_futex, &board().bell, FUTEX_WAIT_BITSET, last_heard, &deadline, nullptr, tone_);
    errno = programs_errno;
}

void Rank::ring(std::uint32_t tones) {
    ++board().bell;
    syscall(SYS_futex, &board().bell, FUTEX_WAKE_BITSET, INT_MAX, nullptr, nullptr, tones);
}

}  // namespace iolaus::preload
