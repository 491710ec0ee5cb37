/* The least time that MPI calls take, in nanoseconds, as `name value` lines. With any argument, it asks for
 * MPI_THREAD_MULTIPLE. Messages go to MPI_PROC_NULL, and with two ranks also back and forth between them. */
#include <mpi.h>
#include <stdio.h>

#include "clocks.h"
#include "world.h"

enum { ROUNDS = 200, CALLS = 1000 };
static int rank;

static void send_to_nobody(int call) {
    MPI_Send(&call, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
}

static void probe_in_vain(int call) {
    MPI_Iprobe(MPI_ANY_SOURCE, 1, WORLD, &call, MPI_STATUS_IGNORE);
}

static void ping_pong(int call) {
    if (call % 2 == rank)
        MPI_Send(&call, 1, MPI_INT, 1 - rank, 0, WORLD);
    else
        MPI_Recv(&call, 1, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
}

static void measure(const char* name, void (*step)(int)) {
    double least = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        double start = now();
        for (int call = 0; call < CALLS; call++) step(call);
        double took = now() - start;
        if (took < least) least = took;
    }
    if (!rank) printf("%s %.1f\n", name, least / CALLS * 1e9);
}

int main(int argc, char** argv) {
    int provided, size;
    MPI_Init_thread(&argc, &argv, argc > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    if (size == 2) measure("message_ns", ping_pong);
    measure("send_ns", send_to_nobody);
    measure("probe_ns", probe_in_vain);
    return MPI_Finalize();
}
