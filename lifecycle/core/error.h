/* Failing a call, and checking what callers pass. */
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

/* The same for an output, which is zeroed so that it is written whatever happens next. */
#define OUTPUT(pointer)                                                                            \
    do {                                                                                           \
        REQUIRE(pointer);                                                                          \
        memset(pointer, 0, sizeof(*(pointer)));                                                    \
    } while (0)

/* Logs "subject: message" and makes it this thread's error. Call without the lock. */
void error_record(int code, const char *subject, const char *format, ...) PRINTF_LIKE(3)
    __attribute__((cold));

/* Sets this thread's error without logging it, since polling gives this answer all the time. */
fatrt_status error_not_ready(const char *subject, int code);

/* Macros, so that compilers and analyzers see which status comes back. */
#define fail(status, subject, ...) (error_record(0, subject, __VA_ARGS__), (fatrt_status)(status))
#define fail_with_code(status, code, subject, ...)                                                 \
    (error_record(code, subject, __VA_ARGS__), (fatrt_status)(status))
#define fail_no_memory(subject)                                                                    \
    fail(FATRT_ERROR_OUT_OF_MEMORY, subject, "out of host memory, or of handles.")

#endif
