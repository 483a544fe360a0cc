/* The files that are loaded in the process. It reads the loader's tables and calls no dl function
 * that has an error to give, so the program's dlerror stays as it was. */
#ifndef TOOLS_TRACE_OBJECTS_H
#define TOOLS_TRACE_OBJECTS_H

#include "fatbin/text.h"

#include <link.h>
#include <stdbool.h>

/* Its pointers last as long as the file stays loaded. */
struct object {
    const char *path;
    uintptr_t base, start, end;
    const ElfW(Dyn) * dynamic;
};

/* In the loader's order, until `visit` gives true. Call without the books' lock. */
bool objects_any(bool (*visit)(const struct object *object, void *state), void *state);
bool object_holding(uintptr_t address, struct object *object);

const char *object_soname(const struct object *object);
bool object_needs(const struct object *object, const char *soname);
/* The default version of a function that the object exports, or null. */
void (*object_function(const struct object *object, const char *name))(void);
bool object_is_ours(const struct object *object);

/* Whether a file of that name is NVIDIA's or AMD's own. */
bool is_vendor_file(const char *path);
/* Whether it is libc, the loader or a sanitizer. */
bool is_system_file(const char *path);

#endif
