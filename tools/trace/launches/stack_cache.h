/* Records the call site of every launch at little cost. A stack that has been seen before is
 * recognized by reading its return addresses where they were, without the unwinder. */
#ifndef TOOLS_TRACE_LAUNCHES_STACK_CACHE_H
#define TOOLS_TRACE_LAUNCHES_STACK_CACHE_H

#include "tools/trace/intercept/traced_call.h"

/* Never changed or freed. */
struct cached_stack;

/* For a thread that is inside `outermost`. Null once the cache is full. */
const struct cached_stack *stack_cache_capture(const struct outermost *outermost);

/* Stores its return addresses, innermost first. */
void stack_cache_frames(const struct cached_stack *stack, const void *frames[CALL_SITE_FRAMES]);

#endif
