/* What Open MPI does through PMIx, chosen by the first argument. */
#define _GNU_SOURCE
#include <mpi.h>
#if OMPI_MAJOR_VERSION >= 5
#include <mpi-ext.h>
#endif
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "world.h"

static int rank, size;

static int count_members(MPI_Comm comm) {
    int one = 1, count;
    MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, comm);
    return count;
}

static void spawn_two_programs(char* self, char* host) {
    char *commands[] = {self, self}, *first[] = {"child", "a", NULL}, *second[] = {"child", "b c", NULL};
    char** arguments[] = {first, second};
    MPI_Info infos[2] = {MPI_INFO_NULL};
    MPI_Comm children;
    MPI_Info_create(&infos[1]);
    MPI_Info_set(infos[1], "wdir", "/usr");
    MPI_Info_set(infos[1], "host", host);
    MPI_Comm_spawn_multiple(2, commands, arguments, (int[]){1, 1}, infos, 0, WORLD, &children,
                            MPI_ERRCODES_IGNORE);
    int count = count_members(children);
    if (!rank) printf("children %d\n", count);
    MPI_Comm_disconnect(&children);
}

static void be_child(char* word) {
    char directory[4096], host[256];
    MPI_Comm parents;
    MPI_Comm_get_parent(&parents);
    gethostname(host, sizeof host);
    printf("child %d/%d app=%d '%s' parents=%d", rank, size, attribute(MPI_APPNUM), word,
           count_members(parents));
    if (rank) printf(" in %s:%s", host, getcwd(directory, sizeof directory));
    puts("");
    MPI_Comm_disconnect(&parents);
}

static void spawn_nothing(void) {
    MPI_Comm children;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    int error = MPI_Comm_spawn("/no/such/program", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, WORLD, &children,
                               MPI_ERRCODES_IGNORE);
    printf("failed %d\n", error != MPI_SUCCESS);
}

/* The odd ranks connect to the even ones, which accept after `delay` seconds. */
static void connect_halves(int delay) {
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm half, other;
    MPI_Comm_split(WORLD, rank % 2, 0, &half);
    if (!rank) MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, WORLD);
    if (rank % 2 == 0) sleep(delay);
    (rank % 2 ? MPI_Comm_connect : MPI_Comm_accept)(port, MPI_INFO_NULL, 0, half, &other);
    int count = count_members(other);
    if (!rank) printf("size %d\nconnected %d\n", size, count);
    MPI_Comm_disconnect(&other);
}

static int use_session(void) {
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    if (MPI_Comm_create_from_group(group, "probe", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm)) return 3;
    printf("size %d\n", count_members(comm));
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    return MPI_Session_finalize(&session);
#else
    return 2;
#endif
}

/* Two launches meet through a file, to which the acceptor writes its port. */
static void meet_other_launch(int accepts, const char* path) {
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm other;
    FILE* file = fopen(path, accepts ? "w" : "r");
    if (accepts) MPI_Open_port(MPI_INFO_NULL, port), fputs(port, file);
    if (!accepts && !fgets(port, sizeof port, file)) exit(2);
    fclose(file);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    int error = (accepts ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0, WORLD, &other);
    printf("failed %d\n", error != MPI_SUCCESS);
}

static void print_info_env(char** keys) {
    for (; *keys && rank == size - 1; keys++) {
        char value[MPI_MAX_INFO_VAL + 1];
        int found;
        MPI_Info_get(MPI_INFO_ENV, *keys, MPI_MAX_INFO_VAL, value, &found);
        printf("%s=%s\n", *keys, found ? value : "?");
    }
}

/* Spawns one rank `count` times in turn, with an info key if one is given. Each child prints how many CPUs it
 * has. */
static void spawn_in_turn(char* self, int count, char* key, char* value) {
    MPI_Info info;
    MPI_Info_create(&info);
    if (key) MPI_Info_set(info, key, value);
    for (int i = 0; i < count; i++) {
        MPI_Comm child;
        MPI_Comm_spawn(self, (char*[]){"count-cpus", NULL}, 1, info, 0, WORLD, &child, MPI_ERRCODES_IGNORE);
        MPI_Barrier(child);
        MPI_Comm_disconnect(&child);
    }
}

static void count_cpus(void) {
    cpu_set_t cpus;
    MPI_Comm parents;
    MPI_Comm_get_parent(&parents);
    sched_getaffinity(0, sizeof cpus, &cpus);
    printf("cpus %d\n", CPU_COUNT(&cpus));
    MPI_Barrier(parents);
    MPI_Comm_disconnect(&parents);
}

/* The last rank dies, and the others go on in a smaller communicator. */
static void recover(int status) {
#if OMPI_MAJOR_VERSION >= 5
    MPI_Comm survivors;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Barrier(WORLD);
    if (rank == size - 1) raise(SIGKILL);
    MPI_Barrier(WORLD);
    MPIX_Comm_revoke(WORLD);
    MPIX_Comm_shrink(WORLD, &survivors);
    printf("survivors %d\n", count_members(survivors));
    MPI_Finalize();
#endif
    exit(status);
}

static void stay(void) {
    printf("ready %d\n", count_members(WORLD));
    fflush(stdout);
    for (;;) pause();
}

int main(int argc, char** argv) {
    if (!strcmp(argv[1], "session")) return use_session();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    if (!strcmp(argv[1], "facts"))
        printf("%d/%d app=%d universe=%d\n", rank, size, attribute(MPI_APPNUM), attribute(MPI_UNIVERSE_SIZE));
    else if (!strcmp(argv[1], "spawn"))
        spawn_two_programs(argv[0], argv[2]);
    else if (!strcmp(argv[1], "child"))
        be_child(argv[2]);
    else if (!strcmp(argv[1], "spawn-nothing"))
        spawn_nothing();
    else if (!strcmp(argv[1], "connect"))
        connect_halves(argc > 2 ? atoi(argv[2]) : 0);
    else if (!strcmp(argv[1], "accept-from") || !strcmp(argv[1], "connect-to"))
        meet_other_launch(argv[1][0] == 'a', argv[2]);
    else if (!strcmp(argv[1], "info"))
        print_info_env(argv + 2);
    else if (!strcmp(argv[1], "spawn-in-turn"))
        spawn_in_turn(argv[0], atoi(argv[2]), argv[3], argc > 4 ? argv[4] : NULL);
    else if (!strcmp(argv[1], "count-cpus"))
        count_cpus();
    else if (!strcmp(argv[1], "recover"))
        recover(atoi(argv[2]));
    else if (!strcmp(argv[1], "stay"))
        stay();
    else
        return 2;
    fflush(stdout);
    return MPI_Finalize();
}
