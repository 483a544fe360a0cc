/* Turns an assertion's record into text. The record comes from a kernel that has gone wrong, so
 * nothing in it is trusted, and its format never reaches printf. */
#ifndef LIFECYCLE_FAULT_ASSERT_RECORD_H
#define LIFECYCLE_FAULT_ASSERT_RECORD_H

#include "util/text.h"

#define FATRT_ASSERT_LAYOUT_ONLY
#include <fatrt/device.h>

/* Copies a record whose `ready` is set, and ends each of its strings. False if it is not ready. */
bool assert_record_take(const struct fatrt_assert_record *shared, struct fatrt_assert_record *copy);

/* The format, filled in. With `in_signal` these two are async-signal-safe, at the price of printing
 * every floating-point number with six digits. */
void assert_record_text(const struct fatrt_assert_record *record, bool in_signal, struct text *out);

/* Of a host kernel, the name that it is launched by. */
const char *assert_record_function(const struct fatrt_assert_record *record);

/* "k.cu:7: in scale, block (1, 0, 0), thread (5, 0, 0): assertion `i < n` failed: TEXT" */
void assert_record_describe(const struct fatrt_assert_record *record, bool in_signal,
                            struct text *out);

#endif
