/* Names the programs that a process starts in a way that loses the preload. */
#ifndef TOOLS_TRACE_INTERCEPT_EXEC_H
#define TOOLS_TRACE_INTERCEPT_EXEC_H

/* Before the program can change its environment. */
void exec_read_settings(void);

#endif
