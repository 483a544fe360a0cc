/* Runs work that may crash or never end in a child process, with a time limit. */
#ifndef TOOLS_CLI_COMMON_TIMED_CHILD_H
#define TOOLS_CLI_COMMON_TIMED_CHILD_H

#include "util/blob.h"

#include <sys/types.h>

/* Starts zeroed. */
struct timed_child {
    pid_t pid;
    int output_file, error_file;
    /* The rest is set by timed_child_wait. */
    bool has_timed_out;
    int status;           /* as waitpid gives it */
    struct blob output;   /* the start of its standard output; the caller frees it */
    char last_error[256]; /* the last line of its standard error */
};

/* Returns true in the child, which must end with _exit or exec. It has none of our standard
 * streams, and dies with us. If no process can be started, this prints an error and exits. */
bool timed_child_fork(struct timed_child *child);

/* Kills the child, with those that it has started, once the time is up. It returns even if the
 * child is stuck in the kernel. True if it exited with 0. */
bool timed_child_wait(struct timed_child *child, unsigned seconds);

#endif
