/* phases PHASE STREAM LINES ZEROS INPUT SAVE_MS: the rank of the fault campaign. It exchanges a key, writes
 * numbered lines of that many zeros to descriptor STREAM, meets the others again and finalizes. Meanwhile it
 * reads INPUT bytes from stdin. With staging it reads the file `input`, and leaves a result.
 *
 * It appends "RANK SIGNAL" to the file `signals` for each SIGTERM, SIGUSR1 and SIGUSR2, and "RANK 0" once it
 * catches them. It dies of SIGTERM after SAVE_MS.
 *
 * At PHASE it writes a byte to the FIFO `reached`, and waits while the file `gate` is locked:
 *   start     before its first request
 *   fence     only the last rank, which the others await in the barrier
 *   output    after half of its lines and input
 *   ending    once it has finalized
 *   stopping  the last rank aborts with 7; the others write the byte at SIGTERM, and wait for SIGKILL
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>

#include "phases_client.h"

enum { INPUT_PERIOD = 251, WRONG_KEY = 4, WRONG_INPUT = 5 };

static const char* chosen_phase;
static int rank, size, signal_log, save_ms;
static volatile sig_atomic_t outlives_sigterm;

static int is_chosen(const char* phase) {
    return strcmp(phase, chosen_phase) == 0;
}

static void announce(void) {
    if (write(open("reached", O_WRONLY), "", 1) != 1) _exit(3);
}

static void pass(const char* phase) {
    if (!is_chosen(phase)) return;
    announce();
    if (flock(open("gate", O_RDONLY), LOCK_SH) != 0) exit(3);
}

static char digit(int value) {
    return (char)('0' + value % 10);
}

static void log_signal(int number) {
    const char line[] = {digit(rank / 10), digit(rank), ' ', digit(number / 10), digit(number), '\n'};
    if (write(signal_log, line, sizeof line) < 0) _exit(3);
}

static void on_sigterm(int number) {
    log_signal(number);
    if (outlives_sigterm) return announce();
    poll(NULL, 0, save_ms);
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_signals(void) {
    signal_log = open("signals", O_WRONLY | O_APPEND);
    /* A second SIGTERM interrupts the handler of the first. */
    const struct sigaction term = {.sa_handler = on_sigterm, .sa_flags = SA_RESTART | SA_NODEFER};
    sigaction(SIGTERM, &term, NULL);
    signal(SIGUSR1, log_signal);
    signal(SIGUSR2, log_signal);
    log_signal(0);
}

static void read_input(FILE* file, long from, long to) {
    for (long at = from; at < to; at++) {
        if (getc_unlocked(file) != at % INPUT_PERIOD) exit(WRONG_INPUT);
    }
}

static void write_lines(long from, long to, int zeros) {
    for (long line = from; line < to; line++) printf("%08d %08ld %0*d end\n", rank, line, zeros, 0);
}

/* The result is the number of bytes in the staged file. */
static void use_staged_files(const char* directory) {
    char path[4096];
    snprintf(path, sizeof path, "%s/input", directory);
    FILE* input = fopen(path, "r");
    if (input == NULL || fseek(input, 0, SEEK_END) != 0) exit(WRONG_INPUT);
    const long bytes = ftell(input);
    rewind(input);
    read_input(input, 0, bytes);
    snprintf(path, sizeof path, "%s/out/%d", directory, rank);
    if (dprintf(open(path, O_WRONLY | O_CREAT, 0644), "%ld", bytes) < 0) exit(3);
}

static void abort_and_linger(void) {
    outlives_sigterm = 1;
    barrier();
    if (rank == size - 1) abort_job(7);
    for (;;) pause();
}

int main(int argc, char** argv) {
    if (argc != 7 || dup2((int)strtol(argv[2], NULL, 10), STDOUT_FILENO) < 0) return 2;
    chosen_phase = argv[1];
    const long lines = strtol(argv[3], NULL, 10), input = strtol(argv[5], NULL, 10);
    const int zeros = (int)strtol(argv[4], NULL, 10);
    save_ms = (int)strtol(argv[6], NULL, 10);
    rank = number_from("PMI_RANK");
    size = number_from("PMI_SIZE");
    catch_signals();
    pass("start");
    initialize();
    if (rank == size - 1) pass("fence");
    if (exchange(rank, size) != (rank + 1) % size) return WRONG_KEY;
    const char* local_directory = getenv("IOLAUS_LOCAL_DIR");
    if (local_directory != NULL) use_staged_files(local_directory);
    read_input(stdin, 0, input / 2);
    write_lines(0, lines / 2, zeros);
    pass("output");
    read_input(stdin, input / 2, input);
    if (getchar() != EOF) return WRONG_INPUT;
    write_lines(lines / 2, lines, zeros);
    if (fflush(stdout) != 0) return 1;
    if (is_chosen("stopping")) abort_and_linger();
    barrier();
    finalize();
    pass("ending");
    return 0;
}
