/* Reads the FATRT_* variables, ignoring case, and spaces or quotes around the value. */
#ifndef LIFECYCLE_ENVIRONMENT_H
#define LIFECYCLE_ENVIRONMENT_H

#include "fatbin/span.h"

enum {
    ENVIRONMENT_UNSET = -1,
    ENVIRONMENT_INVALID = -2
};

/* Empty if the variable is unset, and in a setuid program. */
struct span environment_value(const char *name);

/* The index of `value` among `choices`, or one of the two constants. */
int environment_match(struct span value, const char *const *choices, size_t count);

/* The same for a variable, with a warning in the log if it is invalid. */
int environment_choice(const char *name, const char *const *choices, size_t count);

/* `fallback` if the variable is unset, or with a warning if it is no number. */
uint32_t environment_number(const char *name, uint32_t fallback);

#endif
