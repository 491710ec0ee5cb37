// Links an OpenMP runtime when built with -fopenmp. With -DLIBRARY it is the half that a program links,
// and with -DPROGRAM the half that has no OpenMP of its own.
#include <stdio.h>

int count_threads(void);

#ifndef PROGRAM
int count_threads(void) {
    int threads = 0;
#pragma omp parallel reduction(+ : threads)
    threads += 1;
    return threads;
}
#endif

#ifndef LIBRARY
int main(void) {
    printf("%d\n", count_threads());
    return 0;
}
#endif
