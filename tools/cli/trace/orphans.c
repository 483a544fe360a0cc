/* Waits for the processes that a traced command leaves running, whose findings would come after the
 * summary. */
#include "tools/cli/trace/orphans.h"

#include "util/process/deadline.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The helpers of Python and PyTorch end within two seconds of their parent. */
#define MAX_WAIT (3000 * MILLISECOND)
#define INTERVAL_MICROSECONDS 10000

/* /proc/PID/stat starts "PID (NAME) STATE PARENT", and the name may hold anything. */
static void add_if_child(const char *pid, const struct string_list *except,
                         struct string_list *pids, struct string_list *labels) {
    char path[NAME_MAX + 16];
    struct blob stat = {0};
    snprintf(path, sizeof path, "/proc/%s/stat", pid);
    blob_read_file(&stat, path, 4096);
    blob_append_zeros(&stat, 1);
    const char *name = stat.failed ? NULL : strchr((const char *)stat.data, '(');
    const char *end = name ? strrchr(name, ')') : NULL;
    if (end && strlen(end) > strlen(") S ") && end[2] != 'Z' &&
        strtol(end + strlen(") S "), NULL, 10) == getpid() && !string_list_has(except, pid)) {
        string_list_add_once(pids, pid);
        string_list_format(labels, "%.*s (pid %s)", (int)(end - name - 1), name + 1, pid);
    }
    blob_free(&stat);
}

static void list_children(const struct string_list *except, struct string_list *pids,
                          struct string_list *labels) {
    pid_t ended = 0;
    while ((ended = waitpid(-1, NULL, WNOHANG)) > 0) {
    }
    DIR *processes = ended == 0 ? opendir("/proc") : NULL;
    for (const struct dirent *entry; processes && (entry = readdir(processes));)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
            add_if_child(entry->d_name, except, pids, labels);
    if (processes)
        closedir(processes);
}

void orphans_adopt(struct string_list *earlier) {
    struct string_list labels = {0};
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    list_children(&(struct string_list){0}, earlier, &labels);
    string_list_free(&labels);
}

void orphans_wait(const struct string_list *earlier, struct string_list *running) {
    struct string_list pids = {0};
    int64_t deadline = clock_now() + MAX_WAIT;
    for (list_children(earlier, &pids, running); running->count && clock_now() < deadline;
         list_children(earlier, &pids, running)) {
        usleep(INTERVAL_MICROSECONDS);
        string_list_truncate(&pids, 0);
        string_list_truncate(running, 0);
    }
    string_list_free(&pids);
}
