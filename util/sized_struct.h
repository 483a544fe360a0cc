/* Copies the public structs that start with `struct_size`, for a caller of any release. */
#ifndef UTIL_SIZED_STRUCT_H
#define UTIL_SIZED_STRUCT_H

#include <stdbool.h>
#include <stddef.h>

enum sized_result {
    SIZED_OK,
    SIZED_BAD_SIZE,     /* `struct_size` cannot be that of any release */
    SIZED_UNKNOWN_FIELD /* a field that this release lacks is not zero */
};

/* Copies the caller's struct into ours, which gets our own size and zeros for the fields that the
 * caller lacks. Null lacks them all. */
enum sized_result sized_copy(const void *theirs, void *ours, size_t our_size);

/* Zeroes the caller's output struct, except for its size. False if that is bad. */
bool sized_zero(void *theirs);

/* Copies as much of our struct as fits into an output that has been zeroed. */
void sized_write(void *theirs, const void *ours, size_t our_size);

#endif
