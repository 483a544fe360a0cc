/* What buffers, streams, events and code share: entering the books, being used, being released. */
#ifndef LIFECYCLE_CORE_RESOURCE_H
#define LIFECYCLE_CORE_RESOURCE_H

#include "lifecycle/core/call.h"

/* Books a native object that the call has just made, and releases it if that fails. */
fatrt_status resource_created(struct call *call, const struct resource *model, uint64_t *id);

/* Books a native object of the caller's, in `context`. */
fatrt_status resource_adopt(struct call *call, fatrt_context context, fatrt_ownership ownership,
                            const struct resource *model, uint64_t *id);

/* Books a copy of `model` in the call's generation. Gives a handle through `id`, unless that is
 * null. Null if memory ran out. */
struct resource *resource_record(const struct call *call, const struct resource *model,
                                 fatrt_ownership ownership, uint64_t *id);

fatrt_status resource_check_ownership(const struct call *call, fatrt_ownership ownership);

/* Pins the resource, and admits the call in its generation. */
fatrt_status resource_use(struct call *call, enum resource_kind kind, uint64_t id,
                          enum action action, const struct resource **resource);

/* Pins a stream for work in the call's generation, to which it must belong. */
fatrt_status resource_use_stream(struct call *call, fatrt_stream stream,
                                 struct native_stream **native);

/* The public release of a buffer, a stream or an event. */
fatrt_status resource_release_handle(const char *subject, enum resource_kind kind, uint64_t id);

/* Releases a resource that no call can reach any more, as the verdict allows. */
fatrt_status resource_release(const char *subject, struct resource *resource);

/* The bare driver call, in the current context. */
vendor_code resource_destroy_native(const struct backend *ops, const struct resource *resource);

#endif
