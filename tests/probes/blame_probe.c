// Ways for an MPI job to fail, where the cause is not what mpiexec hears of first.
//   crash            the last rank crashes while all exchange messages
//   spawn PROGRAM    spawns two ranks of PROGRAM, and waits for them
#include <mpi.h>
#include <signal.h>
#include <string.h>

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (!strcmp(argv[1], "spawn")) {
        MPI_Comm children;
        MPI_Comm_spawn(argv[2], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                       MPI_ERRCODES_IGNORE);
    } else {
        for (int step = 0;; ++step) {
            if (step == 20 && rank == size - 1) raise(SIGSEGV);
            int sum;
            MPI_Allreduce(&step, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        }
    }
    return MPI_Finalize();
}
