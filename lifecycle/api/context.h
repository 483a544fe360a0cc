/* Turns a context handle into a context that a call can use. */
#ifndef LIFECYCLE_API_CONTEXT_H
#define LIFECYCLE_API_CONTEXT_H

#include "lifecycle/core/call.h"

/* Checks that the context accepts new work, and makes it the call's context. If a reset or a
 * shutdown has ended its last generation, this starts a new one. */
fatrt_status context_use(struct call *call, fatrt_context handle);

/* If `handle` is FATRT_DEFAULT_CONTEXT and the stream has a context, replaces it with that. */
fatrt_status context_of_stream(const char *subject, fatrt_stream stream, fatrt_context *handle);

#endif
