/* Lists the threads that have called a vendor's library, with the call that each is inside. A
 * thread writes its own record without a lock, and the watchdog samples it. */
#ifndef TOOLS_TRACE_HANGS_THREAD_TABLE_H
#define TOOLS_TRACE_HANGS_THREAD_TABLE_H

#include "tools/trace/intercept/traced_call.h"
#include "util/list.h"

#include <sys/types.h>

/* What a call is doing, of the things that wait for every running kernel. */
enum step {
    STEP_OTHER,
    STEP_LOAD,
    STEP_UNLOAD,
    STEP_FREE
};

/* How long something has stood still, and what has been said of it. Under the output lock. */
struct standstill {
    uint64_t sequence; /* of what it is about; 0 for nothing */
    int64_t since;
    uint64_t logged;  /* the number of its RECORD_BLOCKED, or 0 */
    const void *site; /* what was logged, for the next time that it blocks */
    bool announced;
};

struct thread_record {
    struct list link; /* null until it is listed */
    struct nesting nesting;
    struct outermost outermost;
    uint64_t sequence;     /* counts the outermost calls */
    uint64_t launch_calls; /* routine ones */
    enum step step;
    const struct python_stack *python;
    struct handle subject; /* these two are of the step */
    const struct runtime *runtime;
    pid_t id;
    struct standstill standstill;
};

extern PER_THREAD struct thread_record this_thread;

/* Of struct thread_record. Under the output lock. */
extern struct list thread_table;

void thread_table_add_this_thread(void);

/* At the start of each outermost call. */
static inline void thread_table_note_call(void) {
    this_thread.sequence++;
    this_thread.step = STEP_OTHER;
    this_thread.python = NULL;
    if (UNLIKELY(!this_thread.id))
        thread_table_add_this_thread();
}

/* For a call that is recorded, and for a launch that may load its kernel. */
void thread_table_note_request(const struct traced_call *call);
void thread_table_note_step(const struct traced_call *call, enum step step);

/* For the watchdog. The first gives the sequence of the call that the thread is inside, or 0. The
 * last takes a copy that the second has made, and its result holds only if the first is still the
 * same. */
uint64_t thread_call(const volatile struct thread_record *thread);
void thread_sample(const struct thread_record *thread, struct thread_record *copy);
bool thread_call_site(const struct thread_record *thread, struct call_site *site);

/* Of all threads, with the output lock. */
uint64_t thread_table_launch_calls(void);

/* For a forked child. */
void thread_table_note_fork(void);

#endif
