/* Records the latest launches of each stream, and which of them are known to have finished. A
 * launch on a stream that the thread has used before takes no lock. */
#ifndef TOOLS_TRACE_LAUNCHES_LAUNCH_QUEUE_H
#define TOOLS_TRACE_LAUNCHES_LAUNCH_QUEUE_H

#include "lifecycle/state/tracker.h"
#include "tools/trace/intercept/traced_call.h"

enum {
    MAX_QUEUES = 256,
    QUEUE_LENGTH = 2048 /* more launches than the driver lets wait on one stream */
};

/* Values of `returned_at` that are no time. */
#define LAUNCH_IN_CALL UINT64_MAX
#define LAUNCH_IS_OVER UINT64_C(0) /* it was refused, or is known to have finished */

struct launch {
    _Atomic uint64_t returned_at; /* as launch_queue_tick counts */
    struct launch_queue *queue;
    _Atomic uintptr_t address; /* of the kernel or the graph */
    _Atomic uint32_t number;   /* its place in the queue */
    _Atomic enum kind kind;
};

/* Never freed. When all are in use, one is given to another stream. */
struct launch_queue {
    const struct generation *_Atomic generation;
    const struct runtime *_Atomic runtime;
    _Atomic cuda_stream stream;  /* null for the legacy default stream */
    uintptr_t thread;            /* for a per-thread default stream */
    _Atomic uint64_t first, end; /* the numbers of this stream's launches */
    _Atomic uint64_t waited_at;  /* a launch that had returned before this time has finished */
    atomic_bool lacks_markers;   /* under --blame */
    uintptr_t first_launcher;    /* a thread */
    atomic_bool is_shared;       /* another has launched on it too */
    atomic_bool is_non_blocking;
    _Atomic uint64_t joined_at; /* when it was last made to wait for an event */
    size_t index;
    struct launch launches[QUEUE_LENGTH];
};

/* Moves a clock on that orders launches and waits, and returns its time. */
uint64_t launch_queue_tick(void);

/* For when a driver has just started, and has read its variables. */
void launch_queue_note_start(fatrt_backend backend);
/* Whether a variable makes each launch wait for its kernel. */
bool launches_block(fatrt_backend backend);

/* Counts a launch that is about to be made, and records it if it `may_run` and is not captured. If
 * it returns a record, the second function must follow the call. */
struct launch *launch_queue_add(const struct traced_call *call, bool may_run);
void launch_queue_settle(const struct traced_call *call);

/* The queue of the call's stream. Unless it `creates` one, null if nothing was launched there. */
struct launch_queue *launch_queue_of(const struct traced_call *call, bool creates);
/* Null past the last. */
struct launch_queue *launch_queue_at(size_t index);

static inline bool launch_may_be_running(const struct launch *launch) {
    return launch->returned_at != LAUNCH_IS_OVER && launch->returned_at >= launch->queue->waited_at;
}

/* Whether a queue was given to another stream while its launches may have been running. */
bool launch_queue_lost_some(void);

uint64_t launch_queue_total(void);
/* For a forked child. */
void launch_queue_clear(void);

#endif
