/* The state lock: the one lock that guards the tracker, the handle table and the registry. It is
 * never held across a driver call, the dynamic loader or a user's callback, and so not while
 * logging. */
#ifndef UTIL_PROCESS_LOCK_H
#define UTIL_PROCESS_LOCK_H

#include <stdbool.h>

/* The thread that holds the lock may take it again. That happens only when a signal handler has
 * interrupted it and calls exit, and then the interrupted code never resumes. */
void state_lock(void);
void state_unlock(void);

/* For a signal handler that will return. It fails if any thread holds the lock, this one too. */
bool state_try_lock(void);

/* The three pthread_atfork handlers. They keep other threads out during the fork, so that the child
 * gets consistent tables. But the program's own handlers may call fatrt, or wait for a thread that
 * does. So this thread can still take the lock, and so can another once it has waited a while. */
void state_lock_before_fork(void);
void state_lock_after_fork(void);
void state_lock_after_fork_in_child(void);

/* From now on, this thread takes the lock from a holder that does not release it. For a thread that
 * exits from a signal handler: the holder may be waiting for a lock of malloc's that it owns. */
void state_lock_never_wait_long(void);

#endif
