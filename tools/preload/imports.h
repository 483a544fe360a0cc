/* Changes what a file's imports of the vendors' functions are bound to. */
#ifndef TOOLS_PRELOAD_IMPORTS_H
#define TOOLS_PRELOAD_IMPORTS_H

#include "tools/preload/subscriber.h"

struct import_handlers {
    /* For an import that only the preload defines, on which the loader would have failed. */
    void (*undefined)(const char *name, const struct loaded_object *importer, bool at_start_up);
    /* These two may be null. The first says whether a function without a subscription is wanted,
     * and the second gives what to bind in place of `real`. */
    bool (*wants)(const char *name, enum api *api);
    any_function *(*substitute)(const char *name, any_function *real);
};

enum {
    LOADER_FAILURE = 127 /* the status with which the loader ends a process */
};

/* For the files that are neither the system's nor a vendor's. A weak import that only the preload
 * defines becomes null again. */
void imports_patch(struct arrivals arrivals, const struct import_handlers *handlers);

bool is_program_s_file(const struct loaded_object *object);

#endif
