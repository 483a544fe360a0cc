/* Runs another program, with no shell. */
#ifndef TOOLS_CLI_COMMON_CHILD_H
#define TOOLS_CLI_COMMON_CHILD_H

#include "util/blob.h"

#include <sys/types.h>

/* Becomes the program. If that fails, it complains and returns EXIT_TROUBLE. */
int child_become(char *const *argv);

/* Between these two, a signal that would end us goes to the child instead, so that there is time to
 * clean up. The second then ends us by that signal. */
void signals_hold(void);
void signals_release(void);

/* Call with the signals held. Returns the child's status, 128 plus its signal, or EXIT_TROUBLE
 * after a complaint. The last of its standard error goes to `messages` too, unless that is null. */
int child_run(char *const *argv, struct blob *messages);

/* The pid of the program that child_run last started, or 0. */
pid_t child_pid(void);

#endif
