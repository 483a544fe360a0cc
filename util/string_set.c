/* A set of strings, in which equal strings share one copy. */
#include "util/string_set.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare_strings(const void *left, const void *right) {
    return strcmp(left, right);
}

const char *string_set_find(const struct string_set *set, const char *string) {
    char *const *found = tfind(string, &set->tree, compare_strings);
    return found ? *found : NULL;
}

const char *string_set_add(struct string_set *set, const char *string) {
    const char *found = string_set_find(set, string);
    char *copy = found ? NULL : strdup(string);
    if (copy && tsearch(copy, &set->tree, compare_strings))
        return copy;
    free(copy);
    set->failed |= !found;
    return found ? found : "";
}

void string_set_free(struct string_set *set) {
    tdestroy(set->tree, free);
    *set = (struct string_set){0};
}
