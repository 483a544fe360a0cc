/* Records which launches a wait that has succeeded shows to be finished. */
#ifndef TOOLS_TRACE_LAUNCHES_WAITS_H
#define TOOLS_TRACE_LAUNCHES_WAITS_H

#include "tools/trace/intercept/traced_call.h"

/* For a successful call that waits, or that records or destroys an event. */
void waits_note(const struct traced_call *call);

#endif
