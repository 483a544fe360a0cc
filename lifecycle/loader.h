/* What the dynamic loader can tell about an object. */
#ifndef LIFECYCLE_LOADER_H
#define LIFECYCLE_LOADER_H

#include <stdbool.h>

/* False for an address in the program, in a library that was loaded with it, or in one that was
 * linked with -z nodelete. */
bool loader_can_unload(const void *address);

#endif
