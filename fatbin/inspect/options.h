/* Reads an options struct that a caller of any release has filled in. */
#ifndef FATBIN_INSPECT_OPTIONS_H
#define FATBIN_INSPECT_OPTIONS_H

#include "fatbin/inspect/inspect_error.h"
#include "util/span.h"

/* `given` starts with its size, and may be null. The fields that it lacks are zero in `ours`. */
static inline fatrt_status options_copy(void *ours, size_t size, const size_t *given) {
    memset(ours, 0, size);
    if (!given)
        return FATRT_OK;
    if (*given < sizeof *given)
        return failure(FATRT_ERROR_INVALID_ARGUMENT, "the options' struct_size is not set");
    struct span bytes = {(const uint8_t *)given, *given};
    if (!span_is_zero(span_from(bytes, size)))
        return failure(FATRT_ERROR_UNSUPPORTED, "the options set a field that this release lacks");
    memcpy(ours, given, span_at_most(bytes, size).size);
    return FATRT_OK;
}

#define OPTIONS_COPY(ours, given)                                                                  \
    options_copy(&(ours), sizeof(ours), (given) ? &(given)->struct_size : NULL)

#endif
