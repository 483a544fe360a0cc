/* Forks a process that does a part of the command's work. */
#include "tools/cli/trace/helper_process.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* libdw calls exit when it runs out of memory, and so does or_exit. */
static void skip_other_exit_handlers(void) {
    _exit(EXIT_FAILURE);
}

pid_t helper_fork(void) {
    pid_t pid = fork();
    if (pid != 0)
        return pid;
    atexit(skip_other_exit_handlers);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    int null = open("/dev/null", O_WRONLY);
    if (null > STDERR_FILENO) {
        dup2(null, STDERR_FILENO);
        close(null);
    }
    return 0;
}
