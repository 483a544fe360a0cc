/* Records, checks and releases resources: buffers, streams, events, graphs and loaded code. */
#ifndef LIFECYCLE_CORE_RESOURCE_H
#define LIFECYCLE_CORE_RESOURCE_H

#include "lifecycle/core/call.h"

/* Records a native object that the call has just created. Destroys it if that fails. */
fatrt_status resource_created(struct call *call, const struct resource *prototype, uint64_t *id);

/* Records a native object that the program created in `context`. */
fatrt_status resource_adopt(struct call *call, fatrt_context context, fatrt_ownership ownership,
                            const struct resource *prototype, uint64_t *id);

/* Records a copy of `prototype` in the call's generation, and opens a handle for it unless `id` is
 * null. Returns null if memory ran out. */
struct resource *resource_record(const struct call *call, const struct resource *prototype,
                                 fatrt_ownership ownership, uint64_t *id);

fatrt_status resource_check_ownership(const struct call *call, fatrt_ownership ownership);

/* Pins the resource and checks its generation, as call_check_context does. */
fatrt_status resource_use(struct call *call, enum resource_kind kind, uint64_t id,
                          enum action action, const struct resource **resource);

/* Pins a stream, which must belong to the call's generation. */
fatrt_status resource_use_stream(struct call *call, fatrt_stream stream,
                                 struct native_stream **native);

/* Closes the handle, and waits until no other call and no graph can reach the resource. `taken` is
 * null at exit if one still can. */
fatrt_status resource_take(const char *subject, enum resource_kind kind, uint64_t id,
                           struct resource **taken);

/* The body of the public calls that release a buffer, a stream, an event or a graph. */
fatrt_status resource_release_handle(const char *subject, enum resource_kind kind, uint64_t id);

/* The same in a teardown scope, for a call that has already failed and must keep its message. */
void resource_discard(const char *subject, enum resource_kind kind, uint64_t id);

/* Releases a resource that no call can reach any more. The policy decides whether the driver is
 * called. */
fatrt_status resource_release(const char *subject, struct resource *resource);

/* Calls the driver to destroy the object, in the current context and with no checks. */
vendor_code resource_destroy_native(const struct backend *ops, const struct resource *resource);

/* Whether it is memory that may still be allocated though its context has been destroyed. */
static inline bool resource_may_have_survived(const struct resource *resource) {
    return resource->kind == RESOURCE_BUFFER && resource->allocation_id &&
           resource->generation->lost;
}

/* Frees such memory, if the driver still has that very allocation. */
vendor_code resource_free_survivor(const struct resource *resource);

#endif
