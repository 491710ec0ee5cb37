/* Ways of waiting for a message, chosen by the first argument. Results are `name value` lines.
 *
 * In most, rank 0 is away and then sends to the last rank, which reports on its wait. The second argument
 * is how many milliseconds rank 0 is away; without it, rank 0 waits for the end of its standard input.
 * If the variable PCONTROL is set, every rank first passes its value to MPI_Pcontrol. */
#define _GNU_SOURCE
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "clocks.h"
#include "world.h"

#define IS(name) (strcmp(mode, name) == 0)
static int rank, last;
static int number; /* the second argument */
static const char* mode;

/* How often this thread has gone to sleep. */
static long naps(void) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static void stay_away(void) {
    if (number)
        usleep(number * 1000);
    else
        while (getchar() != EOF) {
        }
}

static void* receive(void* sent) {
    MPI_Recv(sent, 1, MPI_DOUBLE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    return NULL;
}

static void test_until_received(double* sent) {
    MPI_Request requests[2] = {MPI_REQUEST_NULL};
    int done = 0, other;
    MPI_Irecv(sent, 1, MPI_DOUBLE, 0, 0, WORLD, &requests[1]);
    if (IS("test"))
        while (!done) MPI_Test(&requests[1], &done, MPI_STATUS_IGNORE);
    if (IS("testany"))
        while (!done) MPI_Testany(2, requests, &other, &done, MPI_STATUS_IGNORE);
    while (!done) { /* "nulls": every other test is of a null request, and succeeds */
        MPI_Test(&requests[0], &other, MPI_STATUS_IGNORE);
        MPI_Test(&requests[1], &done, MPI_STATUS_IGNORE);
    }
}

static void await_message(double* sent) {
    int found = 0;
    pthread_t thread;
    if (IS("iprobe"))
        while (!found) MPI_Iprobe(0, 0, WORLD, &found, MPI_STATUS_IGNORE);
    if (IS("recv") || IS("iprobe"))
        receive(sent);
    else if (IS("threads")) {
        pthread_create(&thread, NULL, receive, sent);
        receive(sent + 1);
        pthread_join(thread, NULL);
    } else
        test_until_received(sent);
}

static void wait_for_rank_0(void) {
    double sent[2] = {0}, start = now(), cpu0 = cpu();
    if (rank == last) {
        printf("pid %d\n", getpid());
        fflush(stdout);
    }
    if (!rank) {
        stay_away();
        sent[0] = now();
    }
    if (IS("bcast"))
        MPI_Bcast(sent, 1, MPI_DOUBLE, 0, WORLD);
    else if (!rank)
        for (int i = 0; i <= IS("threads"); i++) MPI_Send(sent, 1, MPI_DOUBLE, last, 0, WORLD);
    else if (rank == last)
        await_message(sent);
    if (rank == last) printf("cpu_share %f\nwake_s %f\n", (cpu() - cpu0) / (now() - start), now() - sent[0]);
}

/* Works for `number` nanoseconds between probes that find nothing. */
static void compute(void) {
    int found;
    long naps0 = naps();
    for (double end = now() + 0.1; rank == last && now() < end;) {
        for (double until = now() + number * 1e-9; now() < until;) {
        }
        MPI_Iprobe(0, 0, WORLD, &found, MPI_STATUS_IGNORE);
    }
    if (rank == last) printf("naps %ld\n", naps() - naps0);
}

/* Yields outside MPI, as a threading runtime does. */
static void yield(void) {
    long naps0 = naps();
    for (double end = now() + 0.05; now() < end;) sched_yield();
    if (rank == last) printf("naps %ld\n", naps() - naps0);
}

/* Rank 0 makes one-sided calls that the last rank must serve while it waits in a barrier. */
static void one_sided(void) {
    long counter = 0, one = 1, before;
    MPI_Win window;
    MPI_Win_create(&counter, sizeof counter, sizeof counter, MPI_INFO_NULL, WORLD, &window);
    long naps0 = naps();
    if (!rank) {
        usleep(150000);
        MPI_Win_lock(MPI_LOCK_SHARED, last, 0, window);
        double start = now();
        for (int call = 0; call < number; call++) {
            MPI_Fetch_and_op(&one, &before, MPI_LONG, last, 0, MPI_SUM, window);
            MPI_Win_flush(last, window);
        }
        printf("call_s %.9f\n", (now() - start) / number);
        MPI_Win_unlock(last, window);
    }
    MPI_Barrier(WORLD);
    if (rank == last) printf("naps %ld\n", naps() - naps0);
    MPI_Win_free(&window);
}

/* One thread exchanges messages while another waits. */
static void beside(void) {
    double sent = 0;
    int ball = 0;
    pthread_t thread;
    if (rank) pthread_create(&thread, NULL, receive, &sent);
    usleep(200000);
    double start = now();
    for (int i = 0; i < number; i++) {
        if (i % 2 == rank) {
            ball++;
            MPI_Send(&ball, 1, MPI_INT, 1 - rank, 1, WORLD);
        } else {
            MPI_Recv(&ball, 1, MPI_INT, 1 - rank, 1, WORLD, MPI_STATUS_IGNORE);
        }
    }
    if (rank) {
        printf("ball %d\nbeside_s %f\n", ball, now() - start);
        pthread_join(thread, NULL);
    } else {
        MPI_Send(&sent, 1, MPI_DOUBLE, 1, 0, WORLD);
    }
}

/* Ranks 0 and 1 run a command while the others wait. */
static void external(const char* command) {
    double start = now();
    if (rank < 2 && system(command) != 0) MPI_Abort(WORLD, 1);
    MPI_Barrier(WORLD);
    if (!rank) printf("external_s %f\n", now() - start);
}

int main(int argc, char** argv) {
    int provided, size;
    mode = argv[1];
    number = argc > 2 ? atoi(argv[2]) : 0;
    MPI_Init_thread(&argc, &argv, IS("threads") || IS("beside") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    last = size - 1;
    if (getenv("PCONTROL")) MPI_Pcontrol(atoi(getenv("PCONTROL")));
    if (IS("recv") && !rank) usleep(50000); /* so that the last rank has waited in another call before */
    MPI_Barrier(WORLD);
    if (IS("compute"))
        compute();
    else if (IS("yield"))
        yield();
    else if (IS("one-sided"))
        one_sided();
    else if (IS("beside"))
        beside();
    else if (IS("external"))
        external(argv[2]);
    else
        wait_for_rank_0();
    fflush(stdout);
    return MPI_Finalize();
}
