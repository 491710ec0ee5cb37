/* fences N: N rounds of a PMI-1 put and barrier. Rank 0 prints the time of one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clocks.h"

static int server;
static char reply[512];

static void await_reply(void) {
    for (size_t got = 0; got == 0 || reply[got - 1] != '\n';) {
        const ssize_t count = read(server, reply + got, sizeof reply - 1 - got);
        if (count <= 0) exit(1);
        got += (size_t)count;
        reply[got] = '\0';
    }
}

#define ASK(...) (dprintf(server, __VA_ARGS__), await_reply())

int main(int argc, char** argv) {
    const char *fd = getenv("PMI_FD"), *rank = getenv("PMI_RANK");
    if (argc != 2 || !fd || !rank) return 2;
    const long rounds = strtol(argv[1], NULL, 10);
    char store[257];
    server = (int)strtol(fd, NULL, 10);
    ASK("cmd=init pmi_version=1 pmi_subversion=1\n");
    ASK("cmd=get_my_kvsname\n");
    const char* name = strstr(reply, " kvsname=");
    if (!name || sscanf(name, " kvsname=%256s", store) != 1) return 1;
    ASK("cmd=barrier_in\n");
    const double start = now();
    for (long round = 0; round < rounds; round++) {
        ASK("cmd=put kvsname=%s key=k%s-%ld value=%0100d\n", store, rank, round, 0);
        ASK("cmd=barrier_in\n");
    }
    if (strcmp(rank, "0") == 0) printf("fence_s %.9f\n", (now() - start) / (double)rounds);
    ASK("cmd=finalize\n");
    return 0;
}
