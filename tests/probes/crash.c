/* Crashes in the way that its argument names. Tests look for the lines that are marked with that name. */
#include <assert.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static sigjmp_buf recovery;

__attribute__((noinline)) void* bad_pointer(void* where) {
    *(volatile int*)where = 1; /* pointer */
    return NULL;
}

__attribute__((noinline)) int recurse(volatile int depth) {
    volatile char padding[256];
    padding[0] = (char)depth;
    return depth < 0 ? 0 : recurse(depth + 1) + padding[0]; /* overflow */
}

static void give_up(int number) {
    (void)!write(STDOUT_FILENO, "handled\n", 8);
    signal(number, SIG_DFL);
    raise(number);
}

static void note(int number) {
    (void)number;
    (void)!write(STDOUT_FILENO, "handled\n", 8);
}

static void recover(int number) {
    siglongjmp(recovery, number);
}

static void handle(void (*handler)(int), int flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
    sigaction(SIGSEGV, &action, &old);
    if (old.sa_handler != SIG_DFL) exit(3);
}

int main(int argc, char** argv) {
    const char* mode = argv[argc - 1];
    if (!strcmp(mode, "assert")) assert(argc == 0); /* assert */
    if (!strcmp(mode, "overflow")) return handle(give_up, 0), recurse(0);
    if (!strcmp(mode, "handler")) handle(give_up, 0);
    if (!strcmp(mode, "nested_handler")) handle(give_up, SA_NODEFER);
    if (!strcmp(mode, "one_shot_handler")) handle(note, (int)SA_RESETHAND);
    if (!strcmp(mode, "recover")) {
        handle(recover, 0);
        if (sigsetjmp(recovery, 1)) return puts("recovered") < 0;
    }
    if (!strcmp(mode, "thread")) {
        pthread_t thread;
        pthread_create(&thread, NULL, bad_pointer, NULL);
        pthread_join(thread, NULL);
    }
    return bad_pointer(NULL) != NULL;
}
