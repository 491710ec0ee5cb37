/* Says which of two MPI functions it would call, deciding by weak references as mpi4py does. */
#include <mpi.h>
#include <stdio.h>

extern int MPI_Send_c() __attribute__((weak)); /* new in MPI 4 */
#pragma weak MPI_Barrier

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    printf("send_c %d\nbarrier %d\n", MPI_Send_c != NULL, MPI_Barrier != NULL);
    return MPI_Finalize();
}
