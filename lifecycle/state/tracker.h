/* The tracker's books: which contexts and resources exist, and what is known about them. Nothing
 * here calls a driver. */
#ifndef LIFECYCLE_STATE_TRACKER_H
#define LIFECYCLE_STATE_TRACKER_H

#include "backend/backend.h"
#include "lifecycle/state/policy.h"
#include "util/list.h"

#include <pthread.h>
#include <stdatomic.h>

/* Drivers, devices, contexts and generations stay until this copy of fatrt is closed, so calls
 * read them without a lock or a pin. Making a context or resetting one takes some 100 ms, which
 * keeps their number small. */

/* A fault ends every context on its device. */
struct fault {
    _Atomic vendor_code code;   /* the first sticky one */
    atomic_bool seen, reported; /* by a call, and to the callbacks */
};

struct device {
    struct driver *driver;
    int ordinal;
    struct target target;
    fatrt_device_info info;
    char cache_key[128];
    struct fault *fault; /* its own, or the first device's where a fault ends them all */
    struct fault own_fault;
    struct context *_Atomic primary;
};

/* A backend that has started. */
struct driver {
    const struct backend *ops;
    atomic_bool forked, deinitialized;
    const void *silent_library; /* see start_report */
    int device_count;
    struct device devices[];
};

/* A thread that waits for a context's work, for a shutdown that must not block. */
struct watcher {
    pthread_t thread;
    bool started;
    const struct generation *generation;
    _Atomic vendor_code result; /* VENDOR_NOT_READY until it is done */
};

/* What a fatrt_context stands for. */
struct context {
    struct list link;
    fatrt_context handle;
    struct device *device;
    bool primary;
    bool retained;     /* under the lock */
    atomic_bool stuck; /* its work outlasted a shutdown's wait, so releases are put off */
    struct generation *_Atomic current;
    struct watcher watcher;
    struct fault_page *fault_page; /* under the lock */
};

/* A context from when we first use it until a reset, its destruction or our shutdown. */
struct generation {
    struct context *context;
    struct generation *previous;
    struct native_context *native;
    uint64_t native_id, number, run;
    atomic_bool lost, drained;
    /* Device addresses for assertions, set together once a module needs them. */
    void *record, *_Atomic claim;
};

/* In the order in which a shutdown releases them. */
enum resource_kind {
    RESOURCE_EVENT,
    RESOURCE_STREAM,
    RESOURCE_BUFFER,
    RESOURCE_CODE,
    RESOURCE_KINDS
};

struct resource {
    struct list link;
    enum resource_kind kind;
    uint64_t id; /* of its handle; code has none */
    struct generation *generation;
    fatrt_ownership ownership;
    fatrt_module variable_of; /* set for a buffer that is a module's, and in no list here */
    atomic_bool held;         /* the native object is ours to release, and has not been */
    bool orphan;              /* its user has let go; a shutdown releases and frees it */
    union {
        struct native_event *event;
        struct native_stream *stream;
        struct {
            void *address;
            size_t size;
            fatrt_memory memory;
        };
        struct {
            struct native_code code;
            struct jit_state *jit;
            struct resource *_Atomic next_code; /* of the same module */
        };
    };
};

struct tracker {
    struct driver *_Atomic drivers[BACKEND_SLOTS];
    atomic_bool closed;   /* shut down: no call may reach a driver */
    _Atomic uint64_t run; /* counts restarts */
    _Atomic uint64_t skipped_calls;
    struct list contexts, resources[RESOURCE_KINDS]; /* under the lock */
};

extern struct tracker tracker;

static inline struct driver *driver_of(const struct generation *generation) {
    return generation->context->device->driver;
}

/* A library belongs to the process, and serves all its contexts. */
static inline bool is_library(const struct resource *resource) {
    return resource->kind == RESOURCE_CODE && resource->code.library;
}

static inline bool outlives_context(const struct resource *resource) {
    return is_library(resource) ||
           (resource->kind == RESOURCE_CODE && resource->code.outlives_reset);
}

/* What is on record about a device, and about a generation if one is given. `gate_open` is whether
 * the call has been let through to the drivers. */
static inline struct context_state tracker_context_state(const struct device *device,
                                                         const struct generation *generation,
                                                         bool gate_open) {
    struct context_state known = {.forked = device->driver->forked,
                                  .poisoned = device->fault->code != VENDOR_OK,
                                  .shut_down = !gate_open || device->driver->deinitialized};
    if (generation) {
        known.shut_down |= generation->run != tracker.run;
        known.lost = generation->lost;
        known.drained = generation->drained;
    }
    return known;
}

/* Records what a driver's answer proves: a fault, the driver's own shutdown, or a fork. */
void tracker_note_code(struct device *device, vendor_code code);

/* Records what the driver answered when asked for the generation's id. False if the answer says
 * nothing about whether it is alive. */
bool tracker_note_id(struct generation *generation, vendor_code code, uint64_t native_id);

/* These five are called with the lock. The first two give null if memory ran out. */
struct context *tracker_add_context(struct device *device, bool primary);
struct generation *tracker_add_generation(struct context *context, struct native_context *native,
                                          uint64_t native_id);
struct context *tracker_find_context(const struct driver *driver,
                                     const struct native_context *native);
bool tracker_is_stuck(const struct driver *driver);
void tracker_delete(struct resource *resource);

/* The user has let go of a resource. Deletes it, or with `keep_for_shutdown` leaves it for a
 * shutdown to release, if it is still held. */
void tracker_drop(struct resource *resource, bool keep_for_shutdown);

/* Marks every started driver as the parent's. False if there is none. */
bool tracker_note_fork(void);
void tracker_free(void);

#endif
