/* The one lock, for all bookkeeping. It is never held across a driver call, the dynamic loader or
 * a user's callback, and so not across logging either. */
#ifndef LIFECYCLE_LOCK_H
#define LIFECYCLE_LOCK_H

#include <stdbool.h>

void books_lock(void);
void books_unlock(void);

/* For a signal handler, whose own thread may hold it. */
bool books_try_lock(void);

#endif
