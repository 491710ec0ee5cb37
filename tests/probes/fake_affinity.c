/* Preloaded to let a launcher bind ranks to CPUs that this machine lacks.
 * Every process may use CPUs 0 to $FAKE_CPUS - 1, and the CPUs that it is bound to go into the file
 * $FAKE_MASKS/PID, one number a line. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static long (*real_syscall)(long, ...);

__attribute__((constructor)) static void find_real_syscall(void) {
    real_syscall = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
}

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t* mask) {
    (void)pid;
    const char* count = getenv("FAKE_CPUS");
    memset(mask, 0, size);
    for (long cpu = count ? strtol(count, NULL, 10) : 1; cpu-- > 0;) CPU_SET_S(cpu, size, mask);
    return 0;
}

int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t* mask) {
    char text[4096];
    snprintf(text, sizeof text, "%s/%ld", getenv("FAKE_MASKS"), (long)(pid ? pid : getpid()));
    const int file = open(text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0) return -1;
    int status = 0;
    for (size_t cpu = 0; cpu < 8 * size; ++cpu) {
        if (!CPU_ISSET_S(cpu, size, mask)) continue;
        if (write(file, text, (size_t)snprintf(text, sizeof text, "%zu\n", cpu)) < 0) status = -1;
    }
    close(file);
    return status;
}

long syscall(long number, ...) {
    long a[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; ++i) a[i] = va_arg(list, long);
    va_end(list);
    /* NOLINTBEGIN(performance-no-int-to-ptr) */
    if (number == SYS_sched_setaffinity) return sched_setaffinity((pid_t)a[0], (size_t)a[1], (cpu_set_t*)a[2]);
    if (number == SYS_sched_getaffinity)
        return sched_getaffinity((pid_t)a[0], (size_t)a[1], (cpu_set_t*)a[2]) + a[1];
    /* NOLINTEND(performance-no-int-to-ptr) */
    if (!real_syscall) find_real_syscall();
    return real_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
