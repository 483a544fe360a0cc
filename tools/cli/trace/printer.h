/* Turns findings into text for the traced processes, with the lines and names that they cannot find
 * themselves. They print it, so that it goes to their own standard error. */
#ifndef TOOLS_CLI_TRACE_PRINTER_H
#define TOOLS_CLI_TRACE_PRINTER_H

#include <sys/types.h>

struct printer {
    pid_t pid;
    int control; /* the printer ends when this is closed, even if we are killed */
};

/* Starts a process that listens in the directory. Call it with the signals held, so that it
 * outlasts a Ctrl-C. If it cannot start, the traced processes print their findings without lines.
 */
struct printer printer_start(const char *directory);
void printer_stop(struct printer printer);

#endif
