/* Changes what a file's imports of the vendors' functions are bound to. */
#ifndef TOOLS_TRACE_PATCH_IMPORTS_H
#define TOOLS_TRACE_PATCH_IMPORTS_H

#include "tools/preload/loaded_objects.h"

/* The files that were loaded together. */
struct arrivals {
    const struct loaded_object *objects;
    size_t count;
    bool at_start_up;
};

/* Puts a wrapper in front of each function that the preload does not export. Where one of its
 * exports has served an import that nothing else defines, it does what the loader would have. */
void imports_patch(const struct loaded_object *object, struct arrivals arrivals);

#endif
