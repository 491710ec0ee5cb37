/* Puts a key, meets the other ranks, and prints its neighbour's key.
 * Then all wait until rank 0's stdin ends, so that the job can be measured while it stands. */
#include "pmi1.h"

int main(void) {
    pmi_init();
    if (puts(pmi_exchange()) < 0 || fflush(stdout) != 0) return 1;
    while (pmi.rank == 0 && getchar() != EOF) {
    }
    pmi_barrier();
    pmi_finalize();
    return 0;
}
