/* Sees the signals that end a process. The program's handlers run as they would have, and sigaction
 * shows the program only its own. */
#ifndef TOOLS_TRACE_INTERCEPT_SIGNALS_H
#define TOOLS_TRACE_INTERCEPT_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

void signals_wrap(void);
bool signals_are_wrapped(int number);

/* sigaction, for a signal that is wrapped. */
int signals_change(int number, const struct sigaction *action, struct sigaction *old);

/* A crash is one too if the program's handler for it exits. */
void signals_note_exit(void);

#endif
