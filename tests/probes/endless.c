/* Jobs that run until they are ended, for `iolaus why`. Each rank prints a line once it is under way. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "clocks.h"
#include "world.h"

#define IS(name) (strcmp(argv[argc - 1], name) == 0)

static void compute(double seconds) {
    for (double end = cpu() + seconds; cpu() < end;)
        for (volatile int step = 0; step < 20000; step++) {
        }
}

int main(int argc, char** argv) {
    int rank, size, found = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    const int is_last = rank == size - 1;
    puts("up");
    fflush(stdout);
    if (IS("crash") && is_last) *(volatile int*)argv[argc] = 1;
    if (IS("deadlock")) MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    if (IS("missing") && is_last) pause();
    if (IS("missing"))
        while (!found) MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &found, MPI_STATUS_IGNORE);
    while (IS("serial") && is_last) MPI_Wtime();
    const double work = IS("uneven") ? (is_last ? 0.2 : 0.02) : 0;
    while (work > 0) compute(work), MPI_Barrier(WORLD);
    for (;;) MPI_Barrier(WORLD);
}
