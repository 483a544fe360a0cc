/* What a preload gives the interceptor. Each preload links this directory, defines its wrappers
 * with entry_points.h, and defines the names that are declared here. */
#ifndef TOOLS_PRELOAD_SUBSCRIBER_H
#define TOOLS_PRELOAD_SUBSCRIBER_H

#include "tools/preload/loaded_objects.h"

#include <stddef.h>

enum api {
    API_DRIVER,
    API_CUDART,
    API_HIP,
    API_COUNT
};

struct api_function {
    const char *name;
    enum api api;
    int since; /* the first CUDA version for which cuGetProcAddress gives it */
};

enum {
    MAX_SUBSCRIPTIONS = 272,
    /* A function may have two addresses, or be in two copies of a library. */
    FETCH_SLOTS = 2,
    /* In place of a slot: for a call to the exported symbol, and for one through redirect.h. */
    LINKED = -1,
    REDIRECTED = -2
};

struct subscription {
    struct api_function function;
    /* The entry points that dlsym and cuGetProcAddress hand out. */
    void (*fetched[FETCH_SLOTS])(void);
    void (*redirected)(void);
};

extern const struct subscription subscriptions[];
extern const size_t subscription_count;

/* The files that were loaded together. */
struct arrivals {
    const struct loaded_object *objects;
    size_t count;
    bool at_start_up;
};

/* Called when they have been relocated, before any of their constructors and perhaps before ours. A
 * file may be announced twice. */
void subscriber_note_arrivals(struct arrivals arrivals);

/* The first makes each dlclose of the program's, with libc_dlclose. The second follows once the
 * routes are up to date. */
int subscriber_dlclose(void *handle);
void subscriber_note_dlclose(const void *caller);

/* Called when `caller` looks up a vendor's function that has no subscription. `version` is the one
 * given to cuGetProcAddress, or 0. It returns the pointer to hand out in place of `real`. */
void *subscriber_substitute_other(const char *name, int version, void *real, const void *caller);

/* Called when the program gets a pointer that is not intercepted. `calls` describes the calls that
 * will be missed, as in "calls to libcuda.so.1 through looked-up pointers". */
void subscriber_note_missed(const char *calls);

#endif
