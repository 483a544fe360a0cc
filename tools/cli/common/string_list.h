/* A list of strings, such as a command line. */
#ifndef TOOLS_CLI_COMMON_STRING_LIST_H
#define TOOLS_CLI_COMMON_STRING_LIST_H

#include "util/blob.h"
#include "util/text.h"

/* Starts zeroed, and owns its strings. Running out of memory ends the program with status 2. */
struct string_list {
    char **items; /* with a null after the last, once there is one */
    size_t count, capacity;
    void *set; /* a tsearch tree of those that string_list_add_once has added */
};

/* These return the copy. */
const char *string_list_add(struct string_list *strings, const char *string);
const char *string_list_add_span(struct string_list *strings, struct span string);
const char *string_list_format(struct string_list *strings, const char *format, ...) PRINTF_LIKE(2);

void string_list_add_all(struct string_list *strings, const struct string_list *more);
/* For a list that is a set, and gets all its strings in this way. */
void string_list_add_once(struct string_list *strings, const char *string);
bool string_list_has(const struct string_list *strings, const char *string);
/* Keeps the first `count`. */
void string_list_truncate(struct string_list *strings, size_t count);
void string_list_free(struct string_list *strings);

/* Whether `string` is one of the space-separated words in `list`. */
bool is_one_of(const char *string, const char *list);
#endif
