/* Reads an options struct that a caller of any release has filled in. */
#ifndef FATBIN_INSPECT_OPTIONS_H
#define FATBIN_INSPECT_OPTIONS_H

#include "fatbin/inspect/inspect_error.h"
#include "util/sized_struct.h"

/* `given` may be null. The fields that it lacks are zero in `ours`. */
static inline fatrt_status options_copy(void *ours, size_t size, const void *given) {
    enum sized_result result = sized_copy(given, ours, size);
    if (result == SIZED_BAD_SIZE)
        return failure(FATRT_ERROR_INVALID_ARGUMENT, "the options' struct_size is not set");
    if (result == SIZED_UNKNOWN_FIELD)
        return failure(FATRT_ERROR_UNSUPPORTED, "the options set a field that this release lacks");
    return FATRT_OK;
}

#define OPTIONS_COPY(ours, given) options_copy(&(ours), sizeof(ours), given)

#endif
