/* A set of strings, in which equal strings share one copy. */
#ifndef UTIL_STRING_SET_H
#define UTIL_STRING_SET_H

#include <stdbool.h>

/* Starts zeroed. */
struct string_set {
    void *tree;
    bool failed; /* an allocation */
};

/* The set's copy, which lasts until the set is freed; or "" if memory ran out. */
const char *string_set_add(struct string_set *set, const char *string);
/* The set's copy, or null. */
const char *string_set_find(const struct string_set *set, const char *string);
void string_set_free(struct string_set *set);

#endif
