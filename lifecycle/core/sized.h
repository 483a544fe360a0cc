/* Structs that start with `struct_size`, and so can grow. */
#ifndef LIFECYCLE_CORE_SIZED_H
#define LIFECYCLE_CORE_SIZED_H

#include <fatrt/base.h>

/* Copies the caller's into ours, with zeros for what it
 * lacks. Null gives all zeros. */
fatrt_status sized_read(const char *subject, const void *theirs, void *ours, size_t our_size);

/* Checks the size of the caller's output struct, and zeroes the rest of it. */
fatrt_status sized_clear(const char *subject, void *theirs);

/* Fills a cleared output with as much of ours as it has room for. */
void sized_write(void *theirs, const void *ours, size_t our_size);

#endif
