/* Usage: old_container ENOSYS|EPERM COMMAND...
 * Runs a command as Docker's default seccomp profile would on Linux 4.18. Newer system calls fail with the
 * given error: the kernel itself says ENOSYS, and a container engine that does not know a call says EPERM. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FIRST_CALL_OF_LINUX_5 = 424 };

#define FAIL_IF(test, number, error) \
    BPF_JUMP(BPF_JMP | (test) | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))
#define FORBID(call) FAIL_IF(BPF_JEQ, SYS_##call, EPERM)

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        FAIL_IF(BPF_JGE, FIRST_CALL_OF_LINUX_5, strcmp(argv[1], "EPERM") == 0 ? EPERM : ENOSYS),
        FORBID(unshare),
        FORBID(setns),
        FORBID(mount),
        FORBID(kcmp),
        FORBID(perf_event_open),
        FORBID(get_mempolicy),
        FORBID(set_mempolicy),
        FORBID(mbind),
        FORBID(move_pages),
        FORBID(process_vm_readv), /* older profiles allow ptrace, but not these two */
        FORBID(process_vm_writev),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
        execvp(argv[2], argv + 2);
    perror("old_container");
    return 2;
}
