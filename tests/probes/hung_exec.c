// Usage: hung_exec FILE. Takes a lease on FILE and never gives it up, so that opening or executing FILE blocks,
// as it would on a file server that does not answer. The kernel breaks the lease after 45 s.
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char** argv) {
    signal(SIGIO, SIG_IGN);
    const int file = argc == 2 ? open(argv[1], O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0 || fcntl(file, F_SETLEASE, F_WRLCK) != 0) return perror("no lease"), 1;
    puts("held");
    fflush(stdout);
    return pause();
}
