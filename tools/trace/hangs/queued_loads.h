/* Finds a kernel whose load waits for other streams. The call that loads a kernel often returns at
 * once. The GPU then does the load after the work that was queued before it, and a later wait is
 * what blocks. */
#ifndef TOOLS_TRACE_HANGS_QUEUED_LOADS_H
#define TOOLS_TRACE_HANGS_QUEUED_LOADS_H

#include "tools/trace/launches/launch_queue.h"

struct queued_load {
    const struct generation *generation;
    uintptr_t kernel, alias; /* a library's kernel may be launched in place of its function */
    uint64_t time;           /* as launch_queue_tick counts */
    struct call_site site;
};

/* For a call that has loaded a kernel. */
void queued_loads_add(const struct traced_call *call, uintptr_t kernel, uintptr_t alias);

struct held_launch {
    struct queued_load load;
    const struct launch *launch;        /* of its kernel */
    const struct launch_queue *earlier; /* another stream, whose work is from before the load */
    bool is_certain;                    /* that stream is known to be still running that work */
};

/* False if no launch can be held up like that. It may query a stream, so call it without any lock.
 */
bool queued_loads_find(struct held_launch *held);

#endif
