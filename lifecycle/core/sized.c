/* Reads and writes the public structs that start with `struct_size`, which can grow between
 * releases. */
#include "lifecycle/core/sized.h"

#include "lifecycle/core/error.h"
#include "util/span.h"

enum {
    MAX_STRUCT_SIZE = 4096
};

static fatrt_status check_size(const char *subject, size_t size) {
    if (size >= sizeof size && size <= MAX_STRUCT_SIZE)
        return FATRT_OK;
    return fail(FATRT_ERROR_INVALID_ARGUMENT, subject,
                "`struct_size` is %zu.\nSet it to the struct's sizeof, or use FATRT_STRUCT.", size);
}

fatrt_status sized_read(const char *subject, const void *theirs, void *ours, size_t our_size) {
    memset(ours, 0, our_size);
    if (!theirs)
        return FATRT_OK;
    struct span given = {theirs, *(const size_t *)theirs};
    TRY(check_size(subject, given.size));
    if (!span_is_zero(span_from(given, our_size)))
        return fail(FATRT_ERROR_UNSUPPORTED, subject,
                    "the struct sets a field that this fatrt does not have.\nUse a later release.");
    memcpy(ours, theirs, given.size < our_size ? given.size : our_size);
    return FATRT_OK;
}

fatrt_status sized_clear(const char *subject, void *theirs) {
    if (!theirs)
        return fail(FATRT_ERROR_INVALID_ARGUMENT, subject, "the output struct is null.");
    size_t *size = theirs;
    TRY(check_size(subject, *size));
    memset(size + 1, 0, *size - sizeof *size);
    return FATRT_OK;
}

void sized_write(void *theirs, const void *ours, size_t our_size) {
    size_t *size = theirs;
    memcpy(size + 1, (const size_t *)ours + 1,
           (*size < our_size ? *size : our_size) - sizeof *size);
}
