/* exchange_probe KEYS READERS: exchanges addresses as MPICH 4 does. The ranks of each host put KEYS values,
 * and READERS of them get all values. Rank 0 prints a line before and after, and then awaits a line of input,
 * so that the job can be measured while it stands. */
#include "pmi1.h"

enum { VALUE_BYTES = 430 };

static void stand_still(void) {
    pmi_barrier();
    if (pmi.rank == 0 && (puts("standing") < 0 || fflush(stdout) != 0 || getchar() != '\n')) exit(1);
    pmi_barrier();
}

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    const long keys = strtol(argv[1], NULL, 10), readers = strtol(argv[2], NULL, 10);
    const long local_rank = number_from("MPI_LOCALRANKID"), local_size = number_from("MPI_LOCALNRANKS");
    pmi_init();
    stand_still();
    const long first = pmi.rank / local_size * keys, all_keys = pmi.size / local_size * keys;
    for (long key = first + local_rank; key < first + keys; key += local_size)
        ASK("cmd=put kvsname=%s key=-allgather-shm-1-%ld value=%0*ld\n", pmi.store, key, VALUE_BYTES, key);
    pmi_barrier();
    for (long key = local_rank; local_rank < readers && key < all_keys; key += readers) {
        ASK("cmd=get kvsname=%s key=-allgather-shm-1-%ld\n", pmi.store, key);
        if (strtol(reply_field(" value="), NULL, 10) != key) return 1;
    }
    stand_still();
    pmi_finalize();
    return 0;
}
