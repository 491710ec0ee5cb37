/* A stand-in for OpenPBS's TM library, for use on the head of tests/cluster. No package offers PBS.
 *
 * As in OpenPBS 23: results arrive through tm_poll; a task leads a session in the home directory, with
 * umask 077, SIGHUP ignored, a bare environment that envp overrides, and its output in the job's file
 * (here $HOME/job.out); it outlives its spawner; a missing program exits 254; a large spawn hangs.
 * A spawn on $TM_SILENT_NODE is never answered, one on $TM_DEAD_NODE fails, and $TM_BARE_NODE lacks the
 * program.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST = 256, LARGEST_SPAWN = 100000, ESYSTEM = 17000, EBADENVIRONMENT = 17005, ENOTFOUND = 17006 };

struct tm_roots {
    unsigned me, parent;
    int nodes, tasks, pool;
    unsigned* task_list;
};

/* Task I is spawned by event 2I + 1, and its end is event 2I + 2. */
static struct task {
    pid_t pid;
    unsigned* id;
    int* status;
    int error;
} tasks[MOST];
static int task_count;
static char names[MOST][256];
static int ids[MOST];
static int node_count;

static int is_named_by(const char* variable, const char* node) {
    return getenv(variable) != NULL && strcmp(getenv(variable), node) == 0;
}

static size_t total_length(char** words) {
    return *words == NULL ? 0 : strlen(*words) + total_length(words + 1);
}

static void become_task(int argc, char** argv, char** envp, int node) {
    char* home = strdup(getenv("HOME"));
    char* job = strdup(getenv("PBS_JOBID"));
    char number[16];
    snprintf(number, sizeof number, "%d", node);
    setsid();
    umask(077);
    for (int i = 1; i < NSIG; i++) signal(i, i == SIGHUP ? SIG_IGN : SIG_DFL);
    if (chdir(home) != 0 || access(argv[0], X_OK) != 0 || is_named_by("TM_BARE_NODE", names[node])) _exit(254);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), 0);
    dup2(open("job.out", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), 1);
    dup2(1, 2);
    clearenv();
    setenv("HOME", home, 1);
    setenv("PATH", "/bin:/usr/bin", 1);
    setenv("PBS_JOBID", job, 1);
    setenv("PBS_NODENUM", number, 1);
    setenv("NCPUS", "3", 1);
    setenv("OMP_NUM_THREADS", "3", 1);
    for (; *envp != NULL; envp++) putenv(*envp);
    setenv("TMPDIR", "/run/scratch", 1);
    char* command[MOST] = {"/run/cluster/bin/cluster", "on", names[node], "setsid"};
    memcpy(command + 4, argv, argc * sizeof *argv);
    execv(command[0], command);
    _exit(254);
}

int tm_init(void* info, struct tm_roots* roots) {
    const char* needed[] = {"PBS_JOBID", "PBS_JOBCOOKIE", "PBS_NODENUM", "PBS_TASKNUM", "PBS_MOMPORT"};
    for (size_t i = 0; i < sizeof needed / sizeof *needed; i++) {
        if (info != NULL || getenv(needed[i]) == NULL) return EBADENVIRONMENT;
    }
    char path[4096];
    snprintf(path, sizeof path, "%s/aux/%s", getenv("HOME"), getenv("PBS_JOBID"));
    FILE* file = fopen(path, "re");
    if (file == NULL) return ESYSTEM;
    for (; node_count < MOST && fscanf(file, "%255s", names[node_count]) == 1; node_count++) {
        names[node_count][strcspn(names[node_count], ".")] = '\0';
        ids[node_count] = 100 + node_count; /* opaque to the caller */
    }
    fclose(file);
    *roots = (struct tm_roots){.me = 1, .nodes = node_count};
    return 0;
}

int tm_nodeinfo(int** list, int* count) {
    *list = ids;
    *count = node_count;
    return 0;
}

int tm_spawn(int argc, char** argv, char** envp, int where, unsigned* id, int* event) {
    const int node = where - 100;
    if (node < 0 || node >= node_count) return ENOTFOUND;
    *event = 2 * task_count + 1;
    struct task* task = &tasks[task_count++];
    if (total_length(envp) > LARGEST_SPAWN || is_named_by("TM_SILENT_NODE", names[node])) return 0;
    task->id = id;
    if (is_named_by("TM_DEAD_NODE", names[node])) {
        task->error = ESYSTEM;
    } else if ((task->pid = fork()) == 0) {
        become_task(argc, argv, envp, node);
    }
    return 0;
}

int tm_obit(unsigned id, int* status, int* event) {
    if (id < 2 || id - 2 >= (unsigned)task_count) return ENOTFOUND;
    tasks[id - 2].status = status;
    *event = 2 * (int)(id - 2) + 2;
    return 0;
}

int tm_poll(int awaited, int* event, int waits, int* error) {
    *event = *error = 0;
    for (int i = 0; i < task_count; i++) {
        if (tasks[i].id == NULL) continue;
        *tasks[i].id = i + 2;
        tasks[i].id = NULL;
        *event = 2 * i + 1;
        *error = tasks[i].error;
        return 0;
    }
    if (awaited != 0 || !waits) return 0;
    int status = 0;
    const pid_t ended = wait(&status);
    if (ended < 0) pause();
    for (int i = 0; i < task_count; i++) {
        if (tasks[i].pid != ended || tasks[i].status == NULL) continue;
        *tasks[i].status = WIFEXITED(status) ? WEXITSTATUS(status) : 256 + WTERMSIG(status);
        *event = 2 * i + 2;
    }
    return 0;
}

int tm_finalize(void) {
    return 0;
}
