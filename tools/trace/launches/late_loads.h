/* Times the loading of kernels, and logs each load that comes after start-up. */
#ifndef TOOLS_TRACE_LAUNCHES_LATE_LOADS_H
#define TOOLS_TRACE_LAUNCHES_LATE_LOADS_H

#include "tools/trace/intercept/traced_call.h"
#include "tools/trace/log_format/log_format.h"

/* For a call that has loaded a module, or found `made` in one. */
void late_loads_note_lookup(const struct traced_call *call, struct handle made, int64_t spent);

/* For a launch that has a place in a queue. If it is its kernel's first in the context, the first
 * function returns true, and the second must follow the call. */
bool late_loads_begin_launch(const struct traced_call *call);
void late_loads_end_launch(const struct traced_call *call);

/* For a wait that has succeeded. */
void late_loads_note_wait(void);

/* These need the output lock. */
void late_loads_total(struct totals *totals);
void late_loads_clear(void);

#endif
