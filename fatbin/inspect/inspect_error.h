/* Records the inspect library's error message for each thread. */
#ifndef FATBIN_INSPECT_INSPECT_ERROR_H
#define FATBIN_INSPECT_INSPECT_ERROR_H

#include "util/text.h"

#include <fatrt/inspect.h>

#include <string.h>

/* It is not exported. It has the prefix so that both members of the static library can call it. */
void fatrt_inspect_set_error(const char *format, ...) PRINTF_LIKE(1);

/* These are macros so that compilers and analyzers see which status is returned. */
#define failure(status, ...) (fatrt_inspect_set_error(__VA_ARGS__), (fatrt_status)(status))
#define failure_no_memory() failure(FATRT_ERROR_OUT_OF_MEMORY, "out of memory")

/* Returns from a public function unless the condition holds. */
#define NEED(condition)                                                                            \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return failure(FATRT_ERROR_INVALID_ARGUMENT, "%s needs %s", __func__, #condition);     \
    } while (0)

/* The same for an output, which is zeroed. */
#define NEED_OUTPUT(pointer)                                                                       \
    do {                                                                                           \
        NEED((pointer) != NULL);                                                                   \
        *(pointer) = 0;                                                                            \
    } while (0)

#endif
