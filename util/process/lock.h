/* The state lock: the one mutex that guards the tracker, the handle table and the registry. It is
 * never held across a driver call, the dynamic loader or a user's callback, and so not while
 * logging. */
#ifndef UTIL_PROCESS_LOCK_H
#define UTIL_PROCESS_LOCK_H

#include <stdbool.h>

void state_lock(void);
void state_unlock(void);

/* For a signal handler, which may have interrupted the thread that holds the lock. */
bool state_try_lock(void);

#endif
