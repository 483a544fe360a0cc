/* Asks the dynamic loader about the objects that are loaded. */
#ifndef UTIL_PROCESS_LOADER_H
#define UTIL_PROCESS_LOADER_H

#include <stdbool.h>

/* False in a static executable, where an object opened with dlopen would get a second libc. */
bool loader_is_present(void);

/* False for an address in the program, in a library that was loaded with it, or in one that was
 * linked with -z nodelete. */
bool loader_can_unload(const void *address);

/* Whether the object that holds `first` comes before the one that holds `second` in the loader's
 * list. Exit runs their destructors in that order, unless one depends on the other. */
bool loader_lists_first(const void *first, const void *second);

#endif
