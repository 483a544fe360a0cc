/* This copy of the runtime in its process: start-up, fork, and exit against dlclose. */
#ifndef LIFECYCLE_SHUTDOWN_PROCESS_H
#define LIFECYCLE_SHUTDOWN_PROCESS_H

#include "util/process/lock.h"

#include <stdbool.h>

/* Priorities of our own constructor and destructors. Destructors run from high to low. */
#define PRIORITY_TRACKER 101
#define PRIORITY_REGISTRY 102

/* Does what our constructor does, for calls that come before it. False if that fails, and once
 * this copy has been closed. */
bool process_ready(void);

/* How many forks lie between the process that set this copy up and this one. */
unsigned process_fork_depth(void);

/* Whether the process is known to be inside exit(). */
bool process_is_exiting(void);

/* For a destructor of the object that holds `address`. If that object cannot be unloaded, its
 * destructors run only at exit, so this is the exit. */
void process_note_destructor(const void *address);

/* Has atexit run the tracker's teardown, ahead of the handlers installed so far. */
bool process_install_exit_handler(void);

#endif
