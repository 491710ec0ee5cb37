/* A PMPI profiler: counts broadcasts, and notes whether each came straight from the program. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static int broadcasts, strangers;

int MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
    Dl_info caller;
    broadcasts++;
    if (dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, ".so")) strangers++;
    return PMPI_Bcast(data, count, type, root, comm);
}

int MPI_Finalize(void) {
    printf("profiled %d, from libraries %d\n", broadcasts, strangers);
    return PMPI_Finalize();
}
