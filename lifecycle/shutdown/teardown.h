/* Shutting down, at exit, at dlclose or on request, and starting again. */
#ifndef LIFECYCLE_SHUTDOWN_TEARDOWN_H
#define LIFECYCLE_SHUTDOWN_TEARDOWN_H

#include <stdbool.h>

/* The body of the exit handler, which also runs when this copy of fatrt is closed. */
void teardown_finally(void);

/* Whether a backend has started and the exit handler has yet to run. */
bool teardown_is_pending(void);

void teardown_note_fork(void);

#endif
