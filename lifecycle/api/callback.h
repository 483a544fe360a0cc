/* The program's callbacks: for the log, faults and teardown. Call these without the lock. */
#ifndef LIFECYCLE_API_CALLBACK_H
#define LIFECYCLE_API_CALLBACK_H

#include "util/process/log.h"

#include <fatrt/fault.h>

/* Passes log messages to the log callbacks. */
extern const struct log_sink callbacks_log_sink;

void callbacks_fault(const fatrt_fault *fault);

/* Runs the hooks tied to `owner`, or all for FATRT_NO_MODULE, last first. */
void callbacks_run_hooks(fatrt_module owner);

/* Removes what is tied to a module whose handle has ended. */
void callbacks_remove_owned(fatrt_module owner);

/* These two are process.c's; the first is called with the lock. */
void callbacks_cancel_hooks(void);
void callbacks_free(void);

#endif
