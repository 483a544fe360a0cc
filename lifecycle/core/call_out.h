/* Calls the program's own code: a callback, a teardown hook, a constructor or a host kernel. */
#ifndef LIFECYCLE_CORE_CALL_OUT_H
#define LIFECYCLE_CORE_CALL_OUT_H

#include "lifecycle/core/thread.h"

/* Calls `body`. An exception or a longjmp that leaves it also leaves the API call that it runs in,
 * so this then ends that call: it drops its pins, and restores the thread's context. */
void call_out(struct thread *thread, void (*body)(void *), void *argument);

#endif
