/* Jobs that are uneven, hang, or only seem to. The first argument says what the last rank does, and the second
 * what the others do meanwhile. Each then enters a barrier. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clocks.h"
#include "world.h"

#define IS(name) (strcmp(part, name) == 0)
static const double LONG = 1.5; /* seconds; three times the tests' --hang-timeout */
static int rank, size;

static void compute(double seconds) {
    for (double end = cpu() + seconds; cpu() < end;)
        for (volatile int step = 0; step < 20000; step++) {
        }
}

static void* compute_for_long(void* unused) {
    for (double end = now() + LONG; now() < end;) compute(0.001);
    return unused;
}

static void* compute_and_send(void* unused) {
    compute_for_long(NULL);
    MPI_Send(NULL, 0, MPI_INT, rank, 0, WORLD);
    return unused;
}

/* Prints the time that it measured around its own reductions. */
static void reduce_after(double work) {
    double one = 1, total, waited = 0;
    for (int step = 0; step < 10; step++) {
        compute(work / 10);
        waited -= now();
        MPI_Allreduce(&one, &total, 1, MPI_DOUBLE, MPI_SUM, WORLD);
        waited += now();
    }
    printf("waited_%d %f\n", rank, waited);
}

static void probe_until(double end, double work, int pause) {
    for (int found = 0; !found && now() < end;) {
        if (work > 0) compute(work);
        if (pause > 0) usleep(pause);
        MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &found, MPI_STATUS_IGNORE);
    }
}

static void write_slowly(void) {
    int file = open("slow.dat", O_WRONLY | O_CREAT, 0600);
    for (double end = now() + LONG; now() < end && write(file, "x", 1) == 1;) usleep(100000);
}

__attribute__((noinline)) void forgotten_send(void) {
    for (;;) usleep(2000);
}

__attribute__((noinline)) void unmatched_receive(void) {
    MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    fflush(stdout); /* keeps this function on the stack */
}

/* The parent waits in MPI while its child computes. */
static void spawn_or_compute(char* program) {
    MPI_Comm other;
    char* arguments[] = {"spawn", NULL};
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL)
        MPI_Comm_spawn(program, arguments, 1, MPI_INFO_NULL, 0, WORLD, &other, MPI_ERRCODES_IGNORE);
    else
        compute_for_long(NULL);
    MPI_Barrier(other);
    MPI_Comm_disconnect(&other);
}

static void play(const char* part) {
    pthread_t thread;
    int found = 0;
    /* Parts that end. */
    if (IS("light")) reduce_after(0.1);
    if (IS("heavy")) reduce_after(0.7);
    if (IS("compute")) compute_for_long(NULL);
    if (IS("compute_and_probe")) probe_until(now() + LONG, 1e-5, 0);
    if (IS("child") && system("timeout 1.5 sh -c 'while :; do :; done'") < 0) abort();
    if (IS("thread")) {
        pthread_create(&thread, NULL, compute_and_send, NULL);
        unmatched_receive();
        pthread_join(thread, NULL);
    }
    if (IS("write")) write_slowly();
    if (IS("print"))
        for (int line = 0; line < 100000; line++) printf("%0100d\n", line);
    if (IS("exchange"))
        for (int going = 1, step = 0; going; step++) {
            usleep(100000);
            going = step < 10 * LONG;
            MPI_Bcast(&going, 1, MPI_INT, 0, WORLD);
        }
    /* Parts that hang. */
    if (IS("sleep")) forgotten_send();
    if (IS("receive")) unmatched_receive();
    if (IS("probe"))
        while (!found) MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &found, MPI_STATUS_IGNORE);
    if (IS("probe_and_sleep")) probe_until(1e18, 0, 1000);
    if (IS("reduce")) MPI_Allreduce(&rank, &found, 1, MPI_INT, MPI_SUM, WORLD);
    if (IS("stop")) raise(SIGSTOP);
    if (!IS("finalize")) MPI_Barrier(WORLD);
}

int main(int argc, char** argv) {
    int provided;
    MPI_Init_thread(&argc, &argv, strcmp(argv[1], "thread") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE,
                    &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    if (strcmp(argv[1], "spawn") == 0) spawn_or_compute(argv[0]);
    play(rank == size - 1 ? argv[1] : argc > 2 ? argv[2] : "barrier");
    fflush(stdout);
    return MPI_Finalize();
}
