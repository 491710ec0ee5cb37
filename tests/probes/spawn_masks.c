// Spawns as many copies of itself as its argument says. Every process prints its role and its CPUs.
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static void print_cpus(const char* role) {
    cpu_set_t mask;
    if (sched_getaffinity(0, sizeof mask, &mask) != 0) abort();
    printf("%s", role);
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (CPU_ISSET(cpu, &mask)) printf(" %d", cpu);
    }
    printf("\n");
    fflush(stdout);
}

int main(int argc, char** argv) {
    MPI_Comm other;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&other);
    print_cpus(other == MPI_COMM_NULL ? "parent" : "child");
    if (other == MPI_COMM_NULL) {
        const int copies = (int)strtol(argv[1], NULL, 10);
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, copies, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                       MPI_ERRCODES_IGNORE);
    }
    MPI_Comm_disconnect(&other);
    MPI_Finalize();
    return 0;
}
