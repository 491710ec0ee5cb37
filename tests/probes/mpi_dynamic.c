/* MPI programs that lean on their launcher, chosen by the first argument. Results are `name value` lines. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "world.h"

static int rank, size;

/* Names the first rank that shares memory with each rank. */
static void neighbours(void) {
    int first, *all = calloc(size, sizeof *all);
    MPI_Comm host;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Allreduce(&rank, &first, 1, MPI_INT, MPI_MIN, host);
    MPI_Gather(&first, 1, MPI_INT, all, 1, MPI_INT, 0, WORLD);
    for (int i = 0; i < size && !rank; i++)
        printf("%s%d%s", i ? "" : "first ", all[i], i + 1 < size ? "," : "\n");
    MPI_Comm_free(&host);
    free(all);
}

/* One child with an awkward argument, and two with the info pairs that follow on the command line. */
static void spawn_multiple(char* program, char** pairs) {
    char *programs[] = {program, program}, *first[] = {"child", "a b=c", NULL},
         *second[] = {"child", "-", NULL};
    char** arguments[] = {first, second};
    int counts[] = {1, 2}, children;
    MPI_Info infos[] = {MPI_INFO_NULL, MPI_INFO_NULL};
    MPI_Info_create(&infos[1]);
    for (; pairs[0] && pairs[1]; pairs += 2) MPI_Info_set(infos[1], pairs[0], pairs[1]);
    MPI_Comm other;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    int failed =
        MPI_Comm_spawn_multiple(2, programs, arguments, counts, infos, 0, WORLD, &other, MPI_ERRCODES_IGNORE);
    MPI_Info_free(&infos[1]);
    if (!rank) printf("failed %d\n", failed != MPI_SUCCESS);
    if (failed) return;
    MPI_Comm_remote_size(other, &children);
    if (!rank) printf("children %d\n", children);
    MPI_Barrier(other);
    MPI_Comm_disconnect(&other);
}

static void child(const char* argument) {
    char directory[4096], host[256];
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    if (gethostname(host, sizeof host) || !getcwd(directory, sizeof directory)) abort();
    printf("child %d of %d, app %d, [%s] in %s on %s\n", rank, size, attribute(MPI_APPNUM), argument,
           strrchr(directory, '/') + 1, host);
    MPI_Barrier(parent); /* MPICH 5 lets a child leave before its parent has connected */
    MPI_Comm_disconnect(&parent);
}

/* Keeps a name published until its input ends. */
static void offer(void) {
    MPI_Publish_name("service", MPI_INFO_NULL, "port-42");
    puts("published");
    fflush(stdout);
    while (getchar() != EOF) {
    }
    MPI_Unpublish_name("service", MPI_INFO_NULL, "port-42");
}

static void seek(void) {
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    printf("port %s\n", MPI_Lookup_name("service", MPI_INFO_NULL, port) == MPI_SUCCESS ? port : "none");
}

static void publish(void) {
    char port[MPI_MAX_PORT_NAME] = "";
    if (rank == 1) MPI_Publish_name("service", MPI_INFO_NULL, "port-42");
    MPI_Barrier(WORLD);
    if (rank) return;
    MPI_Lookup_name("service", MPI_INFO_NULL, port);
    printf("found %d\n", !strcmp(port, "port-42"));
    MPI_Unpublish_name("service", MPI_INFO_NULL, port);
}

static volatile sig_atomic_t told;
static void note_signal(int number) {
    told = number == SIGUSR1;
}

/* Rank 1 dies. Rank 0 cannot finalize after that, as MPI_Finalize may wait for its peers. */
static void survive(void) {
    signal(SIGUSR1, note_signal);
    MPI_Barrier(WORLD);
    if (rank == 1) raise(SIGKILL);
    while (!told) usleep(1000);
    printf("told %d\n", told);
    fflush(stdout);
    _exit(0);
}

static int sessions(void) {
    for (int turn = 0; turn < 2; turn++) {
        MPI_Session session;
        MPI_Group group;
        MPI_Comm all;
        int one = 1, total;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
        MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
        MPI_Comm_create_from_group(group, "probe", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
        MPI_Allreduce(&one, &total, 1, MPI_INT, MPI_SUM, all);
        printf("size %d\n", total);
        MPI_Comm_free(&all);
        MPI_Group_free(&group);
        MPI_Session_finalize(&session);
    }
    return 0;
}

int main(int argc, char** argv) {
    const char* mode = argv[1];
    if (!strcmp(mode, "sessions")) return sessions();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    if (!strcmp(mode, "child"))
        child(argv[2]);
    else if (!rank)
        printf("size %d\n", size);
    if (!strcmp(mode, "neighbours")) neighbours();
    if (!strcmp(mode, "universe")) printf("universe %d\n", attribute(MPI_UNIVERSE_SIZE));
    if (!strcmp(mode, "spawn")) spawn_multiple(argv[0], argv + 2);
    if (!strcmp(mode, "spawn_absent")) spawn_multiple("./absent", argv + 2);
    if (!strcmp(mode, "publish")) publish();
    if (!strcmp(mode, "survive")) survive();
    if (!strcmp(mode, "offer")) offer();
    if (!strcmp(mode, "seek")) seek();
    fflush(stdout);
    return MPI_Finalize();
}
