/* A PMI-1 client for probes that have no MPI library. It exits with 1 where the server fails it. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct {
    int server, rank, size;
    char store[257];
    char reply[512];
} pmi;

static inline int number_from(const char* variable) {
    const char* value = getenv(variable);
    if (value == NULL) exit(2);
    return (int)strtol(value, NULL, 10);
}

static inline void await_reply(void) {
    for (size_t got = 0; got == 0 || pmi.reply[got - 1] != '\n';) {
        const ssize_t count = read(pmi.server, pmi.reply + got, sizeof pmi.reply - 1 - got);
        if (count <= 0) exit(1);
        got += (size_t)count;
        pmi.reply[got] = '\0';
    }
}

#define ASK(...) (dprintf(pmi.server, __VA_ARGS__), await_reply())

/* What follows `label`, such as " value=", in the last reply. */
static inline const char* reply_field(const char* label) {
    char* field = strstr(pmi.reply, label);
    if (field == NULL) exit(1);
    field += strlen(label);
    field[strcspn(field, " \n")] = '\0';
    return field;
}

static inline void pmi_init(void) {
    pmi.server = number_from("PMI_FD");
    pmi.rank = number_from("PMI_RANK");
    pmi.size = number_from("PMI_SIZE");
    ASK("cmd=init pmi_version=1 pmi_subversion=1\n");
    ASK("cmd=get_my_kvsname\n");
    snprintf(pmi.store, sizeof pmi.store, "%s", reply_field(" kvsname="));
}

static inline void pmi_barrier(void) {
    ASK("cmd=barrier_in\n");
}

static inline void pmi_finalize(void) {
    ASK("cmd=finalize\n");
}

/* Puts this rank's number in 16 digits, meets the others, and returns what the next rank put. */
static inline const char* pmi_exchange(void) {
    ASK("cmd=put kvsname=%s key=address%d value=%016d\n", pmi.store, pmi.rank, pmi.rank);
    pmi_barrier();
    ASK("cmd=get kvsname=%s key=address%d\n", pmi.store, (pmi.rank + 1) % pmi.size);
    return reply_field(" value=");
}
