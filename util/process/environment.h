/* Reads the FATRT_* variables, ignoring case, and spaces or quotes around the value. */
#ifndef UTIL_PROCESS_ENVIRONMENT_H
#define UTIL_PROCESS_ENVIRONMENT_H

#include "util/span.h"

enum {
    ENVIRONMENT_UNSET = -1,
    ENVIRONMENT_INVALID = -2
};

/* Empty if the variable is unset, and in a setuid program. */
struct span environment_value(const char *name);

/* The index of `value` among `choices`, or one of the two constants. */
int environment_match(struct span value, const char *const *choices, size_t count);

/* The value of a variable that turns something on: 1, 0, or -1 if it is invalid. */
int switch_setting(const char *variable);
#define SWITCH_VALUES "1, on, yes or true, or 0, off, no or false"

#endif
