/* Gives the runtime's errors for a public struct whose `struct_size` or fields cannot be served. */
#include "lifecycle/core/sized.h"

#include "lifecycle/core/error.h"

static fatrt_status refuse_size(const char *subject, const size_t *size) {
    return fail(FATRT_ERROR_INVALID_ARGUMENT, subject,
                "`struct_size` is %zu.\nSet it to the struct's sizeof, or use FATRT_STRUCT.",
                *size);
}

fatrt_status sized_read(const char *subject, const void *theirs, void *ours, size_t our_size) {
    enum sized_result result = sized_copy(theirs, ours, our_size);
    if (result == SIZED_UNKNOWN_FIELD)
        return fail(FATRT_ERROR_UNSUPPORTED, subject,
                    "the struct sets a field that this fatrt does not have.\nUse a later release.");
    return result == SIZED_OK ? FATRT_OK : refuse_size(subject, theirs);
}

fatrt_status sized_clear(const char *subject, void *theirs) {
    if (!theirs)
        return fail(FATRT_ERROR_INVALID_ARGUMENT, subject, "the output struct is null.");
    return sized_zero(theirs) ? FATRT_OK : refuse_size(subject, theirs);
}
