/* Sets up this copy of the runtime, handles fork, and distinguishes exit from dlclose. A process
 * has one copy for each object that links libfatrt.a, and one in libfatrt.so. */
#ifndef LIFECYCLE_SHUTDOWN_PROCESS_H
#define LIFECYCLE_SHUTDOWN_PROCESS_H

#include "util/process/lock.h"

#include <stdbool.h>

/* Priorities of our own constructor and destructors. Destructors run from high to low. */
#define PRIORITY_TRACKER 101
#define PRIORITY_REGISTRY 102

/* Sets up this copy if our constructor has not run yet. Returns false if that fails, or if the copy
 * has been closed. */
bool process_ready(void);

/* How many forks lie between the process that set this copy up and this one. */
unsigned process_fork_depth(void);

/* Whether the process is known to be inside exit(). */
bool process_is_exiting(void);

/* Call from a destructor of the object that holds `address`. If that object cannot be unloaded, its
 * destructors run only at exit, so this records that the process is exiting. */
void process_note_destructor(const void *address);

/* Installs the teardown with atexit, so that it runs before the handlers installed so far. */
bool process_install_exit_handler(void);

#endif
