// Computes pi as the area under 4 / (1 + x * x), a share of the strips on each rank. Usage: pi [STRIPS]
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank, size, length;
    char host[MPI_MAX_PROCESSOR_NAME];
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Get_processor_name(host, &length);

    const long strips = argc > 1 ? strtol(argv[1], NULL, 10) : 1000000;
    if (strips < 1) {
        if (rank == 0) fprintf(stderr, "usage: pi [STRIPS]\n");
        MPI_Finalize();
        return 2;
    }

    double share = 0;
    for (long strip = rank; strip < strips; strip += size) {
        const double x = ((double)strip + 0.5) / (double)strips;
        share += 4 / (1 + x * x);
    }
    share /= (double)strips;
    printf("rank %d of %d on %s adds %.6f\n", rank, size, host, share);

    double pi = 0;
    MPI_Reduce(&share, &pi, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("pi is about %.9f\n", pi);
    MPI_Finalize();
    return 0;
}
