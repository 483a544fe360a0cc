/* Watches the cudart that nvcc links into a file by default. Its functions are found in the file's
 * symbol table. Without that, only the driver's calls that it makes can be seen. */
#ifndef TOOLS_TRACE_PATCH_STATIC_CUDART_H
#define TOOLS_TRACE_PATCH_STATIC_CUDART_H

#include "tools/trace/intercept/traced_call.h"

/* If the file has a static cudart and its symbols, sends the calls of that to our wrappers. None of
 * the file's code may have run. */
void static_cudart_patch(const struct loaded_object *object);

/* If the file has a static cudart that is not watched, says so in the summary and returns true. */
bool static_cudart_note_if_hidden(const struct loaded_object *object);

/* For a call of cuGetProcAddress that has succeeded. */
void static_cudart_note_lookup(const struct traced_call *call);

/* Whether anyone has used cuGetProcAddress. */
bool static_cudart_is_possible(void);

/* Whether the call came through a pointer that was looked up, from a file that is no vendor's. */
bool static_cudart_may_have_made(const struct traced_call *call);

/* Whether it came that way from a file that is known to have a cudart which is not watched. */
bool static_cudart_hides_caller_of(const struct traced_call *call);

#endif
