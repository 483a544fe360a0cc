/* Copies the public structs that start with `struct_size`, for a caller of any release. */
#include "util/sized_struct.h"

#include "util/span.h"

enum {
    MAX_STRUCT_SIZE = 4096
};

static bool is_valid_size(size_t size) {
    return size >= sizeof size && size <= MAX_STRUCT_SIZE;
}

static void copy_fields(void *to, const void *from, size_t size, size_t other_size) {
    memcpy((size_t *)to + 1, (const size_t *)from + 1,
           (size < other_size ? size : other_size) - sizeof size);
}

enum sized_result sized_copy(const void *theirs, void *ours, size_t our_size) {
    memset(ours, 0, our_size);
    *(size_t *)ours = our_size;
    if (!theirs)
        return SIZED_OK;
    struct span given = {theirs, *(const size_t *)theirs};
    if (!is_valid_size(given.size))
        return SIZED_BAD_SIZE;
    if (!span_is_zero(span_from(given, our_size)))
        return SIZED_UNKNOWN_FIELD;
    copy_fields(ours, theirs, given.size, our_size);
    return SIZED_OK;
}

bool sized_zero(void *theirs) {
    size_t *size = theirs;
    if (!is_valid_size(*size))
        return false;
    memset(size + 1, 0, *size - sizeof *size);
    return true;
}

void sized_write(void *theirs, const void *ours, size_t our_size) {
    copy_fields(theirs, ours, *(const size_t *)theirs, our_size);
}
