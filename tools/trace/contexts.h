/* The watched program's drivers and contexts, in the tracker's ledger. Call without the lock. */
#ifndef TOOLS_TRACE_CONTEXTS_H
#define TOOLS_TRACE_CONTEXTS_H

#include "lifecycle/ledger.h"
#include "tools/trace/call.h"

#include <sys/types.h>

static inline fatrt_backend backend_of(const struct call *call) {
    return call->hook->layer == LAYER_HIP ? FATRT_BACKEND_HIP : FATRT_BACKEND_CUDA;
}

/* Null until a call to it has succeeded. */
static inline struct driver *driver_of_call(const struct call *call) {
    return ledger.drivers[backend_of(call)];
}

struct start {
    struct deed deed;
    pid_t process;
};

/* Who started the call's driver. */
const struct start *contexts_start(const struct call *call);

/* These two book what a call that has succeeded did to the driver, and to its contexts. */
void contexts_note_start(const struct call *call);
void contexts_note_change(const struct call *call);

/* The calling thread's, or null. */
struct generation *contexts_current(const struct call *call);

/* Asks the driver whether a reset has passed unseen. */
void contexts_check(const struct call *call, struct generation *generation);

/* What ended a generation that is lost. */
struct deed contexts_ending(const struct generation *generation);

#endif
