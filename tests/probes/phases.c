/* phases PHASE STREAM LINES ZEROS: the rank of the fault campaign. It exchanges a key, writes numbered lines
 * of that many zeros to descriptor STREAM, meets the others again and finalizes.
 *
 * At PHASE it writes a byte to the FIFO `reached`, and waits while the file `gate` is locked:
 *   start     before its first request
 *   fence     only the last rank, which the others await in the barrier
 *   output    after half of its lines
 *   ending    once it has finalized
 *   stopping  the last rank aborts with 7; the others write the byte at SIGTERM, and wait for SIGKILL
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>

#include "pmi1.h"

static const char* chosen_phase;

static int is_chosen(const char* phase) {
    return strcmp(phase, chosen_phase) == 0;
}

static void announce(int unused) {
    (void)unused;
    if (write(open("reached", O_WRONLY), "", 1) != 1) _exit(3);
}

static void pass(const char* phase) {
    if (!is_chosen(phase)) return;
    announce(0);
    if (flock(open("gate", O_RDONLY), LOCK_SH) != 0) exit(3);
}

static void write_lines(long count, int zeros) {
    for (long line = 0; line < count; line++) {
        if (line == count / 2) pass("output");
        printf("%08d %08ld %0*d end\n", pmi.rank, line, zeros, 0);
    }
    if (fflush(stdout) != 0) exit(1);
}

static void abort_and_linger(void) {
    signal(SIGTERM, announce);
    pmi_barrier();
    if (pmi.rank == pmi.size - 1) dprintf(pmi.server, "cmd=abort exitcode=7\n");
    for (;;) pause();
}

int main(int argc, char** argv) {
    if (argc != 5 || dup2((int)strtol(argv[2], NULL, 10), STDOUT_FILENO) < 0) return 2;
    chosen_phase = argv[1];
    pass("start");
    pmi_init();
    if (pmi.rank == pmi.size - 1) pass("fence");
    if (strtol(pmi_exchange(), NULL, 10) != (pmi.rank + 1) % pmi.size) return 4;
    write_lines(strtol(argv[3], NULL, 10), (int)strtol(argv[4], NULL, 10));
    if (is_chosen("stopping")) abort_and_linger();
    pmi_barrier();
    pmi_finalize();
    pass("ending");
    return 0;
}
