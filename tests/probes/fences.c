/* fences N: N rounds of a PMI-1 put and barrier. Rank 0 prints the time of one. */
#include "clocks.h"
#include "pmi1.h"

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    const long rounds = strtol(argv[1], NULL, 10);
    pmi_init();
    pmi_barrier();
    const double start = now();
    for (long round = 0; round < rounds; round++) {
        ASK("cmd=put kvsname=%s key=k%d-%ld value=%0100d\n", pmi.store, pmi.rank, round, 0);
        pmi_barrier();
    }
    if (pmi.rank == 0) printf("fence_s %.9f\n", (now() - start) / (double)rounds);
    pmi_finalize();
    return 0;
}
