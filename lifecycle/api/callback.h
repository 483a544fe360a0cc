/* The program's log callbacks, fault callbacks and teardown hooks. Call these functions without the
 * state lock. */
#ifndef LIFECYCLE_API_CALLBACK_H
#define LIFECYCLE_API_CALLBACK_H

#include "util/process/log.h"

#include <fatrt/fault.h>

/* Passes log messages to the log callbacks. */
extern const struct log_sink callbacks_log_sink;

void callbacks_fault(const fatrt_fault *fault);

/* Runs the hooks tied to `owner`, or all hooks for FATRT_NO_MODULE, in reverse order of
 * addition. */
void callbacks_run_hooks(fatrt_module owner);

/* Removes the callbacks and hooks tied to a module whose handle has been closed. */
void callbacks_remove_owned(fatrt_module owner);

/* These two are for shutdown/process.c. Call the first with the state lock. */
void callbacks_cancel_hooks(void);
void callbacks_free(void);

#endif
