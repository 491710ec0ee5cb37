#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>

#include "base/error.hpp"
#include "tests/simulation/os/kernel.hpp"

namespace iolaus::simulation {

void forbid_real_system_calls() {
    static bool is_done = false;
    if (is_done) return;

    const sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    const sock_filter load_call = BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr));
    const sock_filter load_argument = BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args));
    const auto unless_equal_skip = [](long value, std::uint8_t count) {
        return sock_filter BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<std::uint32_t>(value), 0, count);
    };
    std::vector<sock_filter> filter = {load_call};
    for (const long call : {SYS_rt_sigprocmask, SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_madvise,
                            SYS_futex, SYS_getpid, SYS_gettid, SYS_geteuid, SYS_exit_group}) {
        filter.insert(filter.end(), {unless_equal_skip(call, 1), allow});
    }
    // stdio writes our own output, and abort() signals our own thread.
    for (const auto& [call, argument] : {std::pair<long, long>(SYS_write, STDOUT_FILENO),
                                         {SYS_write, STDERR_FILENO},
                                         {SYS_tgkill, syscall(SYS_getpid)}}) {
        filter.insert(filter.end(), {load_call, unless_equal_skip(call, 3), load_argument,
                                     unless_equal_skip(argument, 1), allow});
    }
    filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS));

    const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
    if (syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0 ||
        syscall(SYS_prctl, PR_SET_SECCOMP, long{SECCOMP_MODE_FILTER}, &program) != 0) {
        fail_errno("the simulation needs a seccomp filter, and cannot install it");
    }
    is_done = true;
}

}  // namespace iolaus::simulation
