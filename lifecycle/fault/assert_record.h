/* Turns the record of a failed assertion into text. A failing kernel wrote the record, so nothing
 * in it is trusted, and its format string never reaches printf. */
#ifndef LIFECYCLE_FAULT_ASSERT_RECORD_H
#define LIFECYCLE_FAULT_ASSERT_RECORD_H

#include "util/text.h"

#define FATRT_ASSERT_LAYOUT_ONLY
#include <fatrt/device.h>

/* Copies the record and NUL-terminates each of its strings. Returns false unless `ready` is set. */
bool assert_record_take(const struct fatrt_assert_record *shared, struct fatrt_assert_record *copy);

/* Appends the format string with its arguments filled in. With `in_signal`, this function and
 * assert_record_describe are async-signal-safe, but print floating-point numbers with six
 * digits. */
void assert_record_text(const struct fatrt_assert_record *record, bool in_signal, struct text *out);

/* The function's name. For a host kernel, this is the name that a launch uses. */
const char *assert_record_function(const struct fatrt_assert_record *record);

/* "k.cu:7: in scale, block (1, 0, 0), thread (5, 0, 0): assertion `i < n` failed: TEXT" */
void assert_record_describe(const struct fatrt_assert_record *record, bool in_signal,
                            struct text *out);

#endif
