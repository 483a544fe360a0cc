/* Finds the launches that may still be running, and so can have caused a fault or a hang. It takes
 * no lock, and allocates nothing. */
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

/* Null `fault` stands for any device of that backend. With `counts_calls`, a launch whose call has
 * not returned is a suspect too. */
void suspects_find(fatrt_backend backend, const struct fault *fault, bool counts_calls,
                   struct suspects *suspects);

/* These need the output lock. The first gives "kernel fill on stream 0x5581", as one of `among` in
 * a text. The second adds a line for each suspect, with who launched it if that is known and
 * wanted. */
void describe_launch(const struct launch *launch, size_t among, struct text *out);
void describe_suspects(const struct suspects *suspects, bool with_sites, struct text *out);

#endif
