/* A client of Slurm's libpmi2. With an argument, its last rank aborts. */
#include <slurm/pmi2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) ((call) == PMI2_SUCCESS ? (void)0 : (fprintf(stderr, "failed: %s\n", #call), exit(9)))

int main(int argc, char** argv) {
    int spawned, size, rank, appnum, length, found;
    char job[256], key[PMI2_MAX_KEYLEN], next[PMI2_MAX_VALLEN], value[PMI2_MAX_VALLEN];
    CHECK(PMI2_Init(&spawned, &size, &rank, &appnum));
    if (argc > 1 && rank == size - 1) PMI2_Abort(1, argv[1]);
    CHECK(PMI2_Job_GetId(job, sizeof job));

    snprintf(key, sizeof key, "key-%d", rank);
    snprintf(value, sizeof value, "from; %d", rank);
    CHECK(PMI2_KVS_Put(key, value));
    if (rank == 0) CHECK(PMI2_Nameserv_publish("service", NULL, "port-42"));
    CHECK(PMI2_KVS_Fence());
    snprintf(key, sizeof key, "key-%d", (rank + 1) % size);
    CHECK(PMI2_KVS_Get(job, PMI2_ID_NULL, key, next, sizeof next, &length));
    CHECK(PMI2_Nameserv_lookup("service", NULL, value, sizeof value));
    printf("%d of %d: %s, %s\n", rank, size, next, value);

    if (atoi(getenv("MPI_LOCALRANKID")) == 0) CHECK(PMI2_Info_PutNodeAttr("segment", "here"));
    CHECK(PMI2_Info_GetNodeAttr("segment", value, sizeof value, &found, 1));
    CHECK(!found || strcmp(value, "here"));
    CHECK(PMI2_Info_GetJobAttr("PMI_process_mapping", value, sizeof value, &found));
    if (rank == 0) printf("mapping %s\n", found ? value : "none");
    CHECK(PMI2_Finalize());
    return 0;
}
