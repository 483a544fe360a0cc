/* Starting, shutting down, and cleaning up after a context that is gone.
 *
 * fatrt asks whether a context still exists before it calls the driver. The first row that
 * applies gives the answer, and only in the last is the driver called:
 *
 *   The context is      Release          Wait                       New work
 *   a forked parent's   OK               FORKED                     FORKED
 *   poisoned            FAULT (*)        FAULT                      FAULT
 *   shut down           OK               OK if the work had         SHUT_DOWN
 *                                        drained, else SHUT_DOWN
 *   reset or destroyed  OK               CONTEXT_LOST (*)           CONTEXT_LOST
 *   alive               the driver's     the driver's               the driver's
 *
 * (*) OK inside a teardown scope. New work reactivates a primary context that was reset, and
 * modules and kernels work there again; its old buffers, streams, events and graphs stay lost. A
 * context is poisoned once a kernel has faulted on its device.
 *
 * A release invalidates its handle whatever the table says. It waits for calls on other threads
 * that use the handle. Inside such a call it gives FATRT_ERROR_BUSY, and the handle stays valid.
 */
#ifndef FATRT_LIFECYCLE_H
#define FATRT_LIFECYCLE_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Starts `backend` now rather than at first use, and lets fatrt work again after fatrt_shutdown.
 * Global objects built after this call can use the GPU in their destructors. The statuses are
 * those of fatrt_device_count; FATRT_ERROR_SHUT_DOWN once the process is exiting. */
FATRT_API fatrt_status fatrt_start(fatrt_backend backend);

/* For a process that goes on; exit releases nothing. It waits a bounded time for running work, runs
 * the teardown hooks, and releases graphs, events, streams, buffers, loaded code and contexts. The
 * handles can still be released. After fatrt_start, modules and kernels work again.
 * FATRT_ERROR_TIMEOUT if work was still running: fatrt is shut down, and releases what that work
 * may be using at its next shutdown. FATRT_ERROR_BUSY inside a callback or a host kernel. */
FATRT_API fatrt_status fatrt_shutdown(void);

/* Sets how long a shutdown or an exit waits for running work. This overrides FATRT_EXIT_TIMEOUT_MS,
 * whose default is 5000 for a shutdown and 0 for exit. A hook's own calls have no limit. It always
 * returns FATRT_OK. */
FATRT_API fatrt_status fatrt_set_exit_timeout(uint32_t milliseconds);

typedef void (*fatrt_teardown_fn)(void *user);

/* Has `fn` run once, in a teardown scope and while the driver still works: at shutdown or exit, or
 * before `owner` is unloaded if that comes first. Hooks run last in, first out, and not in a child
 * that was forked once a backend had started. `owner` may be FATRT_NO_MODULE and `callback` null.
 * Work may still be running at exit, so a hook that needs a result must wait for it. A plugin must
 * tie its hooks to a module of its own, or remove them. */
FATRT_API fatrt_status fatrt_teardown_add(fatrt_teardown_fn fn, void *user, fatrt_module owner,
                                          fatrt_callback *callback);

/* Opens and closes a teardown scope on this thread. Put one around cleanup that cannot act on an
 * error, such as a finalizer; the table above shows which calls then succeed. Scopes nest. Closing
 * one that is not open gives FATRT_ERROR_INVALID_ARGUMENT. */
FATRT_API fatrt_status fatrt_teardown_begin(void);
FATRT_API fatrt_status fatrt_teardown_end(void);

typedef struct fatrt_stats {
    size_t struct_size;
    /* Handles that have not been released, whether or not their context is alive. Variables do not
     * count as buffers. */
    uint64_t buffers, streams, events;
    uint64_t loaded_modules; /* that a backend holds now */
    uint64_t contexts;       /* that fatrt has used */
    uint64_t excused_calls;  /* skipped calls: they succeeded because their context was gone */
    uint64_t graphs;         /* counted as buffers are; an open capture is one */
} fatrt_stats;

/* Set `stats->struct_size` first. Calls no driver. */
FATRT_API fatrt_status fatrt_get_stats(fatrt_stats *stats);

typedef enum fatrt_resource_kind {
    FATRT_RESOURCE_BUFFER = 1,
    FATRT_RESOURCE_STREAM = 2,
    FATRT_RESOURCE_EVENT = 3,
    FATRT_RESOURCE_GRAPH = 4
} fatrt_resource_kind;

typedef struct fatrt_resource_info {
    size_t struct_size;
    uint64_t id; /* of the fatrt_buffer, fatrt_stream, fatrt_event or fatrt_graph */
    fatrt_context context;
    uint64_t generation; /* of that context, when the resource was made */
    uint64_t size;       /* of a buffer, else 0 */
    fatrt_resource_kind kind;
    fatrt_ownership ownership;
} fatrt_resource_info;

/* Sets `count` to the number of buffers, streams, events and graphs that fatrt_get_stats counts,
 * and writes the first `capacity`. Set `resources[0].struct_size` first; it is the array's stride.
 * Calls no driver. */
FATRT_API fatrt_status fatrt_resource_list(fatrt_resource_info *resources, size_t capacity,
                                           size_t *count);

#ifdef __cplusplus
}
#endif
#endif
