/* Prints whether the error handler that MPI starts with is the one that returns. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
    MPI_Errhandler handler;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
    printf("returns %d\n", handler == MPI_ERRORS_RETURN);
    return MPI_Finalize();
}
