/* The watch over one process: its settings, its start at the first GPU call, fork, and its end. */
#ifndef TOOLS_TRACE_STATE_SESSION_H
#define TOOLS_TRACE_STATE_SESSION_H

#include "tools/trace/intercept/traced_call.h"

#include <stdatomic.h>

enum phase {
    PHASE_STARTING,
    PHASE_RUNNING,
    PHASE_EXITING
};

extern _Atomic enum phase session_phase;
extern atomic_bool session_started;
extern bool session_guards, session_blames;
extern bool session_records_launches; /* with their arguments and call sites */
extern int64_t session_hang_time;     /* in nanoseconds; 0 without --hang */
/* Whether this very process has done more than register, unregister and release. */
extern atomic_bool session_used_gpu;
/* Set where the thread may hold any lock, and must not wait for one or allocate. */
extern PER_THREAD bool session_in_haste;

/* Set in the thread that has called exit, or returned from main. */
extern PER_THREAD bool session_exits_here;

void session_start(void);
void session_note_use(void);

/* False before the start, and in a child that has our memory but was not made by fork(). */
bool session_is_ours(void);

/* Before the exit handlers, and after them or at _exit. */
void session_note_exit(void);
void session_end(int status, bool in_haste);

#endif
