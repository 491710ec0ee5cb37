/* MPI_COMM_WORLD, as the probes see it. */
#pragma once

#include <mpi.h>

#define WORLD MPI_COMM_WORLD

/* The value of one of its attributes, or -1 where that is unset. */
static inline int attribute(int key) {
    int *value, found;
    MPI_Comm_get_attr(WORLD, key, &value, &found);
    return found ? *value : -1;
}
