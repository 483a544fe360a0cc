/* Puts our hooks among the pointers that dlsym and cuGetProcAddress hand out. */
#ifndef TOOLS_TRACE_INTERCEPT_RESOLVER_H
#define TOOLS_TRACE_INTERCEPT_RESOLVER_H

#include "tools/trace/intercept/traced_call.h"

/* For a call of cuGetProcAddress that has stored its answer in `*function`. */
void resolver_substitute(const struct traced_call *call, const char *name, int version,
                         void **function);

/* Whether anyone has used cuGetProcAddress, as each cudart does. */
bool resolver_was_used(void);
/* Whether the call came through such a pointer, from a file that is no vendor's. */
bool resolver_may_be_static_cudart(const struct traced_call *call);

/* The index of the hook with that symbol, or else hook_count. */
size_t resolver_find_hook(const char *symbol);

/* dlsym, for the symbol of a hook. */
void *resolver_dlsym(void *handle, const char *symbol);

#endif
