/* Gives the runtime's errors for a public struct whose `struct_size` or fields cannot be served. */
#ifndef LIFECYCLE_CORE_SIZED_H
#define LIFECYCLE_CORE_SIZED_H

#include "util/sized_struct.h"

#include <fatrt/base.h>

/* Copies the caller's struct into ours, as sized_copy does. */
fatrt_status sized_read(const char *subject, const void *theirs, void *ours, size_t our_size);

/* Checks the size of the caller's output struct, and zeroes the rest of it for sized_write. */
fatrt_status sized_clear(const char *subject, void *theirs);

#endif
