/* Runs another program, with no shell. */
#ifndef TOOLS_CLI_COMMON_CHILD_H
#define TOOLS_CLI_COMMON_CHILD_H

#include "util/blob.h"

#include <sys/types.h>

/* Replaces this process with the program. If that fails, it prints an error and returns
 * EXIT_ERROR. */
int child_exec(char *const *argv);

/* Between these two calls, a signal that would terminate us is passed to the child instead, so that
 * we can clean up. The second call then raises that signal. */
void signals_hold(void);
void signals_release(void);

/* Call with the signals held. Returns the child's status, 128 plus its signal, or EXIT_ERROR if it
 * cannot be run. The end of its standard error is also copied to `messages`, unless that is
 * null. */
int child_run(char *const *argv, struct blob *messages);

/* The pid of the program that child_run last started, or 0. */
pid_t child_pid(void);

#endif
