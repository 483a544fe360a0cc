/* The program's log callbacks, fault callbacks and teardown hooks. Call these functions without the
 * state lock. */
#ifndef LIFECYCLE_API_CALLBACK_H
#define LIFECYCLE_API_CALLBACK_H

#include "util/list.h"
#include "util/process/log.h"

#include <fatrt/fault.h>

/* The callbacks that are tied to a module. It is the first member of a module. */
struct callback_owner {
    struct list hooks, started_hooks, receivers; /* under the state lock */
};

static inline void callback_owner_init(struct callback_owner *owner) {
    *owner = (struct callback_owner){LIST_EMPTY(owner->hooks), LIST_EMPTY(owner->started_hooks),
                                     LIST_EMPTY(owner->receivers)};
}

/* Passes log messages to the log callbacks. */
extern const struct log_sink callbacks_log_sink;

void callbacks_fault(const fatrt_fault *fault);

/* Runs the hooks tied to `owner`, or all hooks for FATRT_NO_MODULE, in reverse order of
 * addition. */
void callbacks_run_hooks(fatrt_module owner);
bool callbacks_have_hooks(void);

/* Removes the hooks of `owner` that have started, once another thread that runs one is done. */
void callbacks_finish_hooks(fatrt_module owner);

/* Removes the callbacks and hooks tied to a module whose handle has been closed. */
void callbacks_remove_owned(struct callback_owner *owner);

/* These two are for shutdown/process.c, when no other thread can call. */
void callbacks_cancel_hooks(void);
void callbacks_free(void);

#endif
