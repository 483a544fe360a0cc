/* The tracker's record of a graph, from the start of its capture on. Except where a field says
 * otherwise, a record is read and changed under the state lock, and so are these functions called.
 */
#ifndef LIFECYCLE_STATE_GRAPH_H
#define LIFECYCLE_STATE_GRAPH_H

#include "lifecycle/state/tracker.h"
#include "util/blob.h"

struct call;

/* A launch, a copy or a fill of a graph on the host. `data` is one allocation, which it owns. */
struct step {
    fatrt_status (*run)(struct call *call, const void *data);
    void *data;
};

struct graph {
    uint64_t id; /* of its handle */
    struct generation *generation;

    /* While its capture is open. */
    struct graph *next_capture;
    struct native_stream *origin; /* null once the capture has ended */
    uint64_t origin_id;           /* the handle that began it */
    struct blob members; /* the addresses of the native streams and events that are in it */

    struct blob needs;     /* the ids of modules and buffers */
    char missing[96];      /* the first of those that was released, in words */
    atomic_bool is_broken; /* `missing` is set, and stays as it is */
    atomic_bool is_ready;  /* the capture has succeeded, and the fields below stay as they are */
    atomic_bool has_run;
    const struct thread *_Atomic launcher; /* that is in the driver's launch; it needs no lock */

    struct native_graph_exec *exec;
    struct blob steps;
    struct blob memory; /* addresses that it frees, where the driver has no memory for graphs */
    bool has_priorities;
};

/* A blob as a set of 64-bit values. Adding returns false if memory ran out. */
bool set_has(const struct blob *set, uint64_t value);
bool set_add(struct blob *set, uint64_t value);
void set_remove(struct blob *set, uint64_t value);

/* The open capture that a native stream or event is in, or null. */
struct graph *graph_capturing(const struct generation *generation, const void *member);

/* Takes the graph out of the open captures. Returns the stream whose capture the caller must now
 * end, or null if it was not open. */
struct native_stream *graph_close_capture(struct graph *graph);

/* A graph that needs the handle, or null. */
struct graph *graph_needing(uint64_t needed);

/* Marks as broken a graph that needs the handle, and returns its id; 0 once there is none. */
uint64_t graph_break_next(uint64_t needed, const char *name);

void graph_free(struct graph *graph);

#endif
