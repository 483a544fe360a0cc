/* The functions that stand in front of the vendors'. Each has an exported entry for callers that
 * are linked to it, and others that dlsym and cuGetProcAddress hand out. */
#ifndef TOOLS_TRACE_INTERCEPT_WRAPPERS_H
#define TOOLS_TRACE_INTERCEPT_WRAPPERS_H

#include "tools/trace/intercept/traced_call.h"
#include "util/attributes.h"

enum {
    MAX_HOOKS = 256,
    /* A function may have two addresses, or be in two copies of a library. */
    FETCH_SLOTS = 2,
    LINKED = -1 /* in place of a slot */
};

struct entry_points {
    struct hook hook;
    void (*fetched[FETCH_SLOTS])(void);
};

extern const struct entry_points hooks[];
extern const size_t hook_count;

#endif
