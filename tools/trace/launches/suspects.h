/* Finds the launches that can have caused a fault. It takes no lock, and allocates nothing. */
#ifndef TOOLS_TRACE_LAUNCHES_SUSPECTS_H
#define TOOLS_TRACE_LAUNCHES_SUSPECTS_H

#include "tools/trace/launches/launch_queue.h"

enum {
    MAX_SUSPECTS = 12
};

/* One launch, or all the launches of one kernel on one stream. */
struct suspect {
    const struct launch *launch; /* the first */
    uint64_t count;
};

struct suspects {
    struct suspect list[MAX_SUSPECTS];
    size_t listed;
    uint64_t total;     /* of launches, in the list or not */
    bool may_be_others; /* some are no longer recorded */
};

/* Null `fault` stands for any device of that backend. */
void suspects_find(fatrt_backend backend, const struct fault *fault, struct suspects *suspects);

#endif
