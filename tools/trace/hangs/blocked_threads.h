/* Asks the kernel which threads of this process are asleep in a system call, and where. Without
 * /proc/self/task/ID/syscall, none seems to be. */
#ifndef TOOLS_TRACE_HANGS_BLOCKED_THREADS_H
#define TOOLS_TRACE_HANGS_BLOCKED_THREADS_H

#include "tools/trace/intercept/traced_call.h"

#include <sys/types.h>

enum {
    MAX_LOADER_WAITERS = 8
};

/* The threads that wait for one of the dynamic loader's locks, and the one that holds it. */
struct loader_waiters {
    pid_t holder;
    size_t count;
    pid_t ids[MAX_LOADER_WAITERS];
};

void blocked_threads_at_loader(struct loader_waiters *waiters);

/* False if the thread is running. `site` has no callee. */
bool blocked_thread_site(pid_t id, struct call_site *site);

enum in_loader {
    IN_LOADER_NO,
    IN_LOADER_YES,
    IN_LOADER_UNKNOWN /* the thread is running, or its stack cannot be followed */
};

/* Whether the thread is asleep in a constructor or destructor that the loader has called. If so,
 * `file` is an address in the file that has it. */
enum in_loader blocked_thread_in_loader(pid_t id, const void **file);

#endif
