// A rank with no MPI library. Over PMI-1 it puts a key, meets the others, and prints its neighbour's.
// Then all wait until rank 0's stdin ends, so that the job can be measured while it stands.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE* replies;

static int number_from(const char* variable) {
    const char* value = getenv(variable);
    if (value == NULL) exit(2);
    return atoi(value);
}

/// Returns what follows `field` in the reply, until the next call.
static const char* ask(const char* request, const char* field) {
    static char reply[1024];
    if (dprintf(fileno(replies), "%s\n", request) < 0 || fgets(reply, sizeof reply, replies) == NULL) exit(3);
    const char* found = strstr(reply, field);
    if (found == NULL) exit(4);
    found += strlen(field);
    reply[found - reply + strcspn(found, " \n")] = '\0';
    return found;
}

int main(void) {
    const int rank = number_from("PMI_RANK");
    const int neighbour = (rank + 1) % number_from("PMI_SIZE");
    replies = fdopen(number_from("PMI_FD"), "r");
    if (replies == NULL) return 2;

    char store[256];
    char request[512];
    ask("cmd=init pmi_version=1 pmi_subversion=1", "rc=0");
    snprintf(store, sizeof store, "%s", ask("cmd=get_my_kvsname", "kvsname="));
    snprintf(request, sizeof request, "cmd=put kvsname=%s key=address%d value=%016d", store, rank, rank);
    ask(request, "rc=0");
    ask("cmd=barrier_in", "barrier_out");
    snprintf(request, sizeof request, "cmd=get kvsname=%s key=address%d", store, neighbour);
    if (puts(ask(request, "value=")) < 0 || fflush(stdout) != 0) return 5;

    while (rank == 0 && getchar() != EOF) {
    }
    ask("cmd=barrier_in", "barrier_out");
    ask("cmd=finalize", "finalize_ack");
    return 0;
}
