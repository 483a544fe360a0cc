/* Finds the function that a call would have reached without us. */
#ifndef TOOLS_TRACE_INTERCEPT_ROUTE_H
#define TOOLS_TRACE_INTERCEPT_ROUTE_H

#include "tools/trace/intercept/wrappers.h"

/* Sets the call's hook, route and caller. The route has no function if nothing defines it. */
void route_call(struct traced_call *call, size_t hook, int slot, const void *caller);

/* The entry to hand out in place of `real`; or `real` itself, if the hook has none left. */
void *route_fetch(size_t hook, void *real);

void routes_note_dlclose(void);

#endif
