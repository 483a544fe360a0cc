/* What --blame adds to each launch: a record of its arguments and its call site, which --hang keeps
 * too, and a marker. The marker is a write to host memory that the stream makes once the launch has
 * finished. */
#ifndef TOOLS_TRACE_LAUNCHES_BLAME_H
#define TOOLS_TRACE_LAUNCHES_BLAME_H

#include "tools/trace/launches/arguments.h"
#include "tools/trace/launches/launch_queue.h"

struct launch_details {
    uint32_t number; /* the launch's; another means that these are an older launch's */
    /* Launches before this one may have come between the launch and its marker, from other threads.
     */
    uint32_t overlaps_until;
    const struct api_function *callee;
    const void *caller;
    const struct cached_stack *stack;
    const struct python_stack *python;
    struct launch_shape shape;
    struct arguments arguments;
};

/* After a launch that has a place in a queue, whatever its result. */
void blame_note_launch(const struct traced_call *call);

/* These take no lock. The first gives null if there are none. */
const struct launch_details *blame_details(const struct launch *launch);
struct call_site blame_call_site(const struct launch_details *place);
bool blame_marker_has_landed(const struct launch *launch);

#endif
