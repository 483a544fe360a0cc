/* Finds the function that a call would have reached without this preload. `index` is the called
 * function's in `subscriptions`. */
#ifndef TOOLS_PRELOAD_ROUTE_H
#define TOOLS_PRELOAD_ROUTE_H

#include "tools/preload/other_preloads.h"
#include "tools/preload/subscriber.h"

struct route {
    any_function *function;  /* null if nothing defines it */
    struct runtime *runtime; /* the library in which the call ends */
};

/* Call this just before passing a call on. `caller` is from original_caller(). */
struct route route_find(size_t index, int slot, const void *caller);

/* Where a call from that file would go, for any function of a vendor's. */
struct route route_look_up(const struct api_function *callee, const struct loaded_object *caller);

/* The entry point to hand out in place of `real`; or `real` itself, if no slot is left. */
void *route_fetch(size_t index, void *real);

void routes_note_dlclose(void);

#endif
