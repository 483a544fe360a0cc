/* Runs work that may crash or never end in a child process, with a time limit. */
#include "tools/cli/common/timed_child.h"

#include "tools/cli/common/command.h"
#include "util/process/deadline.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
    MAX_OUTPUT = 1 << 20,
    MILLISECONDS_TO_DIE = 500
};

bool timed_child_fork(struct timed_child *child) {
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, there is no status to wait for */
    fflush(stdout);
    child->output_file = memfd_create("output", MFD_CLOEXEC);
    child->error_file = memfd_create("errors", MFD_CLOEXEC);
    child->pid = child->output_file < 0 || child->error_file < 0 ? -1 : fork();
    if (child->pid < 0) {
        print_error("cannot start a process: %s", error_text(errno));
        exit(EXIT_ERROR);
    }
    if (child->pid)
        return false;
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dup2(child->output_file, STDOUT_FILENO);
    dup2(child->error_file, STDERR_FILENO);
    dup2(memfd_create("input", MFD_CLOEXEC), STDIN_FILENO);
    return true;
}

static bool ends_within(struct timed_child *child, int64_t milliseconds) {
    int64_t deadline = clock_now() + milliseconds * MILLISECOND;
    for (unsigned pauses = 0; waitpid(child->pid, &child->status, WNOHANG) != child->pid;)
        if (!pause_before(deadline, &pauses))
            return false;
    return true;
}

static void read_last_error(struct timed_child *child) {
    char tail[sizeof child->last_error] = "";
    off_t start = lseek(child->error_file, 0, SEEK_END) - (off_t)(sizeof tail - 1);
    ssize_t length = pread(child->error_file, tail, sizeof tail - 1, start > 0 ? start : 0);
    while (length > 0 && tail[length - 1] == '\n')
        tail[--length] = '\0';
    const char *newline = strrchr(tail, '\n');
    snprintf(child->last_error, sizeof child->last_error, "%s", newline ? newline + 1 : tail);
}

bool timed_child_wait(struct timed_child *child, unsigned seconds) {
    child->has_timed_out = !ends_within(child, seconds * INT64_C(1000));
    if (child->has_timed_out) {
        kill(-child->pid, SIGKILL);
        ends_within(child, MILLISECONDS_TO_DIE);
    }
    lseek(child->output_file, 0, SEEK_SET);
    blob_read(&child->output, child->output_file, MAX_OUTPUT);
    read_last_error(child);
    close(child->output_file);
    close(child->error_file);
    return !child->has_timed_out && child->status == 0;
}
