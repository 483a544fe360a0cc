/* Runs a cleanup when the program's own code leaves ours without returning. */
#ifndef UTIL_PROCESS_UNWIND_GUARD_H
#define UTIL_PROCESS_UNWIND_GUARD_H

/* Calls `body`. If a C++ exception, a longjmp, pthread_exit or a cancellation leaves that, this
 * calls `clean_up`, while the frames of its own callers are still intact. Both get `argument`. */
void run_guarded(void (*body)(void *), void (*clean_up)(void *), void *argument);

#endif
