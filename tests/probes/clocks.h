/* Clocks for the probes, in seconds. */
#pragma once

#include <time.h>

static inline double seconds(clockid_t clock) {
    struct timespec t;
    clock_gettime(clock, &t);
    return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

static inline double now(void) {
    return seconds(CLOCK_MONOTONIC);
}

static inline double cpu(void) {
    return seconds(CLOCK_PROCESS_CPUTIME_ID);
}
