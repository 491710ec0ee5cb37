/* How phases.c talks to its launcher: by PMI-1, by PMIx with -DWITH_PMIX, or through MPI with -DWITH_MPI.
 * exchange() returns the number of the next rank. A call that fails exits with 1. */
#pragma once

#include "pmi1.h"

#if defined(WITH_PMIX)
#include <pmix.h>

static pmix_proc_t me;

static inline void check(pmix_status_t status) {
    if (status != PMIX_SUCCESS && status != PMIX_OPERATION_SUCCEEDED) exit(1);
}

static inline void initialize(void) {
    check(PMIx_Init(&me, NULL, 0));
}

static inline void barrier(void) {
    check(PMIx_Fence(NULL, 0, NULL, 0));
}

/* The fence collects no data, so the get asks the other rank's host. */
static inline int exchange(int rank, int size) {
    pmix_value_t own = {.type = PMIX_INT, .data.integer = rank}, *found;
    check(PMIx_Put(PMIX_GLOBAL, "address", &own));
    check(PMIx_Commit());
    barrier();
    pmix_proc_t next = me;
    next.rank = (pmix_rank_t)((rank + 1) % size);
    check(PMIx_Get(&next, "address", NULL, 0, &found));
    return found->data.integer;
}

static inline void abort_job(int code) {
    PMIx_Abort(code, "", NULL, 0);
}

static inline void finalize(void) {
    check(PMIx_Finalize(NULL, 0));
}

#elif defined(WITH_MPI)
#include <mpi.h>

/* Across hosts, MPICH 4.0.2 often hangs in this function of UCX, under any launcher. So it is replaced. */
void* ucp_disconnect_nb(void* endpoint) {
    (void)endpoint;
    return NULL;
}

static inline void initialize(void) {
    MPI_Init(NULL, NULL);
}

static inline void barrier(void) {
    MPI_Barrier(MPI_COMM_WORLD);
}

static inline int exchange(int rank, int size) {
    int value = rank;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, (rank + size - 1) % size, 0, (rank + 1) % size, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    return value;
}

static inline void abort_job(int code) {
    MPI_Abort(MPI_COMM_WORLD, code);
}

static inline void finalize(void) {
    MPI_Finalize();
}

#else

static inline void initialize(void) {
    pmi_init();
}

static inline void barrier(void) {
    pmi_barrier();
}

static inline int exchange(int rank, int size) {
    (void)rank, (void)size;
    return (int)strtol(pmi_exchange(), NULL, 10);
}

static inline void abort_job(int code) {
    dprintf(pmi.server, "cmd=abort exitcode=%d\n", code);
}

static inline void finalize(void) {
    pmi_finalize();
}

#endif
