/* What the dynamic loader can tell about an object. */
#ifndef UTIL_PROCESS_LOADER_H
#define UTIL_PROCESS_LOADER_H

#include <stdbool.h>

/* False in a static executable, where what dlopen loads gets a second libc. */
bool loader_is_present(void);

/* False for an address in the program, in a library that was loaded with it, or in one that was
 * linked with -z nodelete. */
bool loader_can_unload(const void *address);

/* Whether the first address's object stands ahead of the second's in the loader's list. Exit runs
 * their destructors in that order, unless one depends on the other. */
bool loader_lists_first(const void *first, const void *second);

#endif
