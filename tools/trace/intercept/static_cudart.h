/* Recognizes a static cudart. Its own functions cannot be intercepted, but it gets the driver's
 * from cuGetProcAddress. */
#ifndef TOOLS_TRACE_INTERCEPT_STATIC_CUDART_H
#define TOOLS_TRACE_INTERCEPT_STATIC_CUDART_H

#include "tools/trace/intercept/traced_call.h"

/* For a call of cuGetProcAddress that has succeeded. */
void static_cudart_note_lookup(const struct traced_call *call);

/* Whether anyone has used cuGetProcAddress. */
bool static_cudart_is_possible(void);

/* Whether the call came through a pointer that was looked up, from a file that is no vendor's. */
bool static_cudart_may_have_made(const struct traced_call *call);

#endif
