/* The one lock, for all bookkeeping. It is never held across a driver call, the dynamic loader or
 * a user's callback, and so not across logging either. */
#ifndef UTIL_PROCESS_LOCK_H
#define UTIL_PROCESS_LOCK_H

#include <stdbool.h>

void state_lock(void);
void state_unlock(void);

/* For a signal handler, whose own thread may hold it. */
bool state_try_lock(void);

#endif
