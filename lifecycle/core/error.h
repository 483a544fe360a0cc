/* Macros that check a call's arguments, and that fail it with a message. */
#ifndef LIFECYCLE_CORE_ERROR_H
#define LIFECYCLE_CORE_ERROR_H

#include "util/text.h"

#include <fatrt/base.h>

#include <string.h>

/* Returns from the function if the step fails. */
#define TRY(step)                                                                                  \
    do {                                                                                           \
        fatrt_status tried = (step);                                                               \
        if (tried != FATRT_OK)                                                                     \
            return tried;                                                                          \
    } while (0)

/* Returns from a public function if the pointer is null. */
#define REQUIRE(pointer)                                                                           \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return fail(FATRT_ERROR_INVALID_ARGUMENT, __func__, "`%s` is null.", #pointer);        \
    } while (0)

/* REQUIRE for an output parameter. It also zeroes the output, so that a failed call leaves
 * zeros. */
#define OUTPUT(pointer)                                                                            \
    do {                                                                                           \
        REQUIRE(pointer);                                                                          \
        memset(pointer, 0, sizeof(*(pointer)));                                                    \
    } while (0)

/* Logs "subject: message" and makes it this thread's error. Call without the state lock. */
void error_record(int code, const char *subject, const char *format, ...) PRINTF_LIKE(3)
    __attribute__((cold));

/* Sets this thread's error without logging it, since a polling loop gets this status repeatedly. */
fatrt_status error_not_ready(const char *subject, int code);

/* These are macros so that compilers and analyzers see which status is returned. */
#define fail(status, subject, ...) (error_record(0, subject, __VA_ARGS__), (fatrt_status)(status))
#define fail_with_code(status, code, subject, ...)                                                 \
    (error_record(code, subject, __VA_ARGS__), (fatrt_status)(status))
#define fail_no_memory(subject)                                                                    \
    fail(FATRT_ERROR_OUT_OF_MEMORY, subject, "out of host memory, or of handles.")

#endif
