/* Shuts fatrt down at exit, at dlclose or on request, and restarts it. */
#ifndef LIFECYCLE_SHUTDOWN_TEARDOWN_H
#define LIFECYCLE_SHUTDOWN_TEARDOWN_H

#include <stdbool.h>

/* The two bodies of the exit handler, which also runs when this copy of fatrt is closed. */
void teardown_at_exit(void);
void teardown_at_dlclose(void);

/* For the first destructor of a module that runs at exit before the exit handler, as happens when
 * the driver started before main. Later the module would be gone, and perhaps the driver too. */
void teardown_run_hooks_early(void);

/* Whether a backend has started and the exit handler has yet to run. */
bool teardown_is_pending(void);

void teardown_note_fork(void);

#endif
