/* Reads and writes the public structs that start with `struct_size`, which can grow between
 * releases. */
#ifndef LIFECYCLE_CORE_SIZED_H
#define LIFECYCLE_CORE_SIZED_H

#include <fatrt/base.h>

/* Copies the caller's struct into ours, and zeroes the fields that it lacks. Null gives all
 * zeros. */
fatrt_status sized_read(const char *subject, const void *theirs, void *ours, size_t our_size);

/* Checks the size of the caller's output struct, and zeroes the rest of it. */
fatrt_status sized_clear(const char *subject, void *theirs);

/* Copies as much of our struct as fits into an output that sized_clear has prepared. */
void sized_write(void *theirs, const void *ours, size_t our_size);

#endif
