/* Records the traced program's drivers and contexts in the tracker. Call these without the state
 * lock. */
#ifndef TOOLS_TRACE_STATE_CONTEXT_TABLE_H
#define TOOLS_TRACE_STATE_CONTEXT_TABLE_H

#include "lifecycle/state/tracker.h"
#include "tools/preload/vendor_runtime.h"
#include "tools/trace/intercept/traced_call.h"

#include <sys/types.h>

static inline fatrt_backend backend_of(const struct traced_call *call) {
    return call->callee->api == API_HIP ? FATRT_BACKEND_HIP : FATRT_BACKEND_CUDA;
}

/* Null until a call to it has succeeded. */
static inline struct driver *driver_of_call(const struct traced_call *call) {
    return tracker.drivers[backend_of(call)];
}

/* The library that knows the call's device: for cudart, the driver. */
static inline const struct runtime *runtime_to_ask(const struct traced_call *call) {
    const struct runtime *runtime = call->route.runtime;
    return runtime->api == API_CUDART ? runtime_behind(API_DRIVER, &runtime->object) : runtime;
}

struct start {
    struct call_site site;
    pid_t process;
};

/* The call that started the driver. */
const struct start *context_table_start(fatrt_backend backend);

/* These two record what a successful call did to the driver, and to its contexts. */
void context_table_note_start(const struct traced_call *call);
void context_table_note_change(const struct traced_call *call);

/* The generation of the calling thread's current context, or null. */
struct generation *context_table_current(const struct traced_call *call);

/* Asks the driver whether the context was reset without our seeing it. */
void context_table_check(const struct traced_call *call, struct generation *generation);

/* The call that ended a lost generation. */
struct call_site context_table_ending(const struct generation *generation);

#endif
