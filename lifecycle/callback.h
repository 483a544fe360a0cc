/* The program's callbacks: for the log, faults and teardown. Call these without the lock. */
#ifndef LIFECYCLE_CALLBACK_H
#define LIFECYCLE_CALLBACK_H

#include <fatrt/fault.h>

#include <stdbool.h>

bool callbacks_want_log(fatrt_log_level level);
void callbacks_log(fatrt_log_level level, const char *message);
void callbacks_fault(const fatrt_fault *fault);

/* Runs the hooks tied to `owner`, or all for FATRT_NO_MODULE, last first. */
void callbacks_run_hooks(fatrt_module owner);

/* Removes what is tied to a module whose handle has ended. */
void callbacks_remove_owned(fatrt_module owner);

/* These two are process.c's; the first is called with the lock. */
void callbacks_cancel_hooks(void);
void callbacks_free(void);

#endif
