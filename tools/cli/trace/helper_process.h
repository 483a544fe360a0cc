/* Forks a process that does a part of the command's work. */
#ifndef TOOLS_CLI_TRACE_HELPER_PROCESS_H
#define TOOLS_CLI_TRACE_HELPER_PROCESS_H

#include <sys/types.h>

/* As fork. The child prints no errors, leaves no core file, and runs none of the command's
 * exit handlers, which would remove its temporary files. It must end with _exit. */
pid_t helper_fork(void);

#endif
