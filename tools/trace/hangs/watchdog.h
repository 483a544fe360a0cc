/* A thread that looks for calls which do not return. It logs one that has been blocked for a
 * second, in case the process is killed in it. Under --hang it also reports it.  */
#ifndef TOOLS_TRACE_HANGS_WATCHDOG_H
#define TOOLS_TRACE_HANGS_WATCHDOG_H

#include "tools/trace/hangs/thread_table.h"

/* Does nothing if it is running. */
void watchdog_start(void);

/* For the thread that begins to run the exit handlers. */
void watchdog_note_exit(void);

/* For a thread that is about to run a file's constructors, or to call dlclose. */
void watchdog_note_loader_call(void);

/* These need the output lock. */
void watchdog_stop(void);
void watchdog_note_fork(void);
void standstill_end(struct standstill *standstill);

#endif
